package faults

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/tests/framework"
)

var (
	slots   = []string{"p", "q", "r", "s"}
	texts   = []string{"one", "two", "three"}
	colours = []string{"", "", "red", "blue"}
)

// step is something that a user does.
type step func(context.Context) error

// scenario is one seed's v2alpha1 Template and instances, with what the test expects of them.
type scenario struct {
	*baseScenario
	// home holds the Template, and guest only instances.
	home, guest string
	template    *templateModel
	// earlier is the Template's first version, once it has a second.
	earlier *templateModel
	// Since the last check, repinned holds the instances whose pin has changed, and dropped the objects of pinned
	// instances that the second version has lacked at some time.
	repinned, dropped sets.Set[id]
	// instanceIDs holds every instance that there may be, and instances those that there should be now.
	instanceIDs []id
	instances   map[id]instanceModel
	// steps is what a random step is picked from.
	steps  []step
	source string
	// ended says that the Template and every instance were deleted, and evicted that guest was too.
	ended, evicted bool
}

func newScenario(t *testing.T, seed uint64) *scenario {
	t.Helper()
	base := newBaseScenario(t, "v2alpha1", seed, "home", "guest")
	s := &scenario{baseScenario: base, home: base.namespaces["home"], guest: base.namespaces["guest"], instances: map[id]instanceModel{}}
	s.repinned, s.dropped = sets.New[id](), sets.New[id]()
	s.instanceIDs = []id{{"TemplateInstance", s.home, "a"}, {"TemplateInstance", s.guest, "b"}, {"TemplateInstance", s.guest, "c"}}
	s.steps = []step{s.editTemplate, s.editTemplate, s.editTemplate, s.editInstance, s.editInstance, s.deleteInstance, s.editSource, s.drift, s.drift}
	// Neighbouring seeds differ in these, so that a few cover them all.
	s.template = &templateModel{
		id: id{"Template", s.home, "app"}, mode: "revert", parts: map[string]part{},
		engine: []string{"go", "v3", "go", "v4"}[seed%4], staged: seed%5 == 0, password: seed%3 != 0,
	}
	for _, slot := range slots[:3] {
		s.template.parts[slot] = s.newPart()
	}
	require.NoError(t, errors.Join(s.editSource(t.Context()), s.addBystander(t.Context(), s.home), s.addBystander(t.Context(), s.guest)))
	return s
}

// withVersions gives the Template of some seeds a version, under each engine and with or without a staged rollout.
func (s *scenario) withVersions() *scenario {
	if s.seed%3 == 2 || s.seed%10 == 0 {
		s.template.version = "1"
	}
	return s
}

func (s *scenario) newPart() part {
	kinds := slices.Sorted(maps.Keys(shapes))
	if s.template.staged || s.template.forSets {
		// With no kubelet, it would never be healthy, and would hold up the rollout or the set's counts.
		kinds = slices.DeleteFunc(kinds, func(kind string) bool { return kind == "Deployment" })
	}
	return part{kind: pick(s.random, kinds), text: pick(s.random, texts), extra: s.chance(2), inHome: s.chance(4) && !s.template.forSets}
}

// addBystander makes a ConfigMap with the labels of an instance, as its objects' children might have.
func (s *scenario) addBystander(ctx context.Context, namespace string) error {
	at := id{"ConfigMap", namespace, "bystander"}
	u := at.stub()
	u.SetLabels(map[string]string{
		prefix + "instance": "b", prefix + "instance-name": "b", prefix + "instance-namespace": s.guest, prefix + "instance-uid": "copied",
	})
	err := framework.Cluster.Client.Create(ctx, u)
	s.bystanders[at] = u.GetResourceVersion()
	return err
}

// begin publishes the Template and its instances.
func (s *scenario) begin(ctx context.Context) error {
	errs := []error{s.publish(ctx)}
	for _, at := range s.instanceIDs {
		errs = append(errs, s.applyInstance(ctx, at, instanceModel{colour: pick(s.random, colours)}))
	}
	return errors.Join(errs...)
}

// takeRandomSteps takes random steps, and then undoes whatever would rightly keep an instance from being ready.
func (s *scenario) takeRandomSteps(ctx context.Context, steps int) error {
	for range steps {
		if err := errors.Join(pick(s.random, s.steps)(ctx), s.awaitWrites(ctx)); err != nil {
			return err
		}
	}
	var errs []error
	if s.template.flaw != "" {
		s.template.flaw = ""
		errs = append(errs, s.publish(ctx))
	}
	for _, at := range s.instanceIDs {
		if m := s.instances[at]; m.suspended {
			m.suspended = false
			errs = append(errs, s.applyInstance(ctx, at, m))
		}
	}
	return errors.Join(errs...)
}

func (s *scenario) editTemplate(ctx context.Context) error {
	b := s.template
	b.flaw = pick(s.random, flaws)
	if s.chance(5) {
		b.mode = pick(s.random, []string{"revert", "strict"})
	}
	s.editParts(b.parts, s.newPart)
	return s.publish(ctx)
}

func (s *scenario) publish(ctx context.Context) error {
	s.note("publish %+v", []any{s.template.engine, s.template.mode, s.template.parts, s.template.flaw})
	s.forgetRemovedObjects()
	return apply(ctx, s.home, s.template.manifest())
}

// templateOf returns the Template as of an instance's version.
func (s *scenario) templateOf(m instanceModel) *templateModel {
	if m.pin != "" {
		return s.earlier
	}
	return s.template
}

// beginSecondVersion pins an instance to the first, which must be rolled out. Later edits are published under the second.
func (s *scenario) beginSecondVersion(ctx context.Context) error {
	if s.template.version == "" || s.earlier != nil {
		return nil
	}
	s.earlier = new(*s.template)
	s.template.version, s.template.parts = "2", maps.Clone(s.template.parts)
	at := pick(s.random, s.instanceIDs)
	return errors.Join(s.applyInstance(ctx, at, instanceModel{colour: s.instances[at].colour, pin: s.earlier.version}), s.publish(ctx))
}

// forgetRemovedObjects allows an object that may have been pruned to have another UID. The manager may see a change of
// a pin and the edits of the Template in any order, so a repinned instance may have been on any of those edits.
func (s *scenario) forgetRemovedObjects() {
	expected := s.expected()
	for at, want := range expected {
		if s.template.objects(want.owner.namespace, want.owner.name, "")[at] == nil {
			s.dropped.Insert(at)
		}
	}
	maps.DeleteFunc(s.keptUIDs, func(at id, _ types.UID) bool {
		return expected[at].content == nil || (s.repinned.Has(expected[at].owner) && s.dropped.Has(at))
	})
}

func (s *scenario) editInstance(ctx context.Context) error {
	at, m := pick(s.random, s.instanceIDs), instanceModel{colour: pick(s.random, colours), suspended: s.chance(5)}
	if s.earlier != nil && s.chance(2) {
		m.pin = s.earlier.version
	}
	return s.applyInstance(ctx, at, m)
}

func (s *scenario) applyInstance(ctx context.Context, at id, m instanceModel) error {
	s.note("apply %s %+v", at, m)
	if _, exists := s.instances[at]; !exists {
		if err := framework.Poll(func() error { return gone(ctx, at) }); err != nil {
			return err
		}
	}
	if s.instances[at].pin != m.pin {
		s.repinned.Insert(at)
	}
	s.instances[at] = m
	s.forgetRemovedObjects()
	return apply(ctx, at.namespace, m.manifest(at, s.template.id))
}

func (s *scenario) deleteInstance(ctx context.Context) error {
	return s.remove(ctx, pick(s.random, s.instanceIDs))
}

func (s *scenario) remove(ctx context.Context, at id) error {
	s.note("delete %s", at)
	s.forget(at)
	return deleteObject(ctx, at)
}

// forget allows an object, or an instance with all that it has, to be different when it returns.
func (s *scenario) forget(at id) {
	delete(s.instances, at)
	delete(s.passwords, at)
	delete(s.keptUIDs, at)
	s.forgetRemovedObjects()
}

func (s *scenario) editSource(ctx context.Context) error {
	s.source = pick(s.random, []string{"green", "amber", "grey"})
	s.note("set the source to %s", s.source)
	return apply(ctx, s.home, id{"ConfigMap", s.home, "source"}.manifest(map[string]string{"colour": s.source}))
}

// drift edits or deletes a rendered object, if that exists yet.
func (s *scenario) drift(ctx context.Context) error {
	rendered := slices.SortedFunc(maps.Keys(s.expected()), id.compare)
	if len(rendered) == 0 {
		return nil
	}
	at, patch := pick(s.random, rendered), tree{}
	switch s.random.IntN(5) {
	case 0:
		return s.remove(ctx, at)
	case 1:
		patch["metadata"] = tree{"finalizers": nil}
	case 2:
		// Without this label, an object can be found only if its instance has had the time to list it.
		if s.keptUIDs[at] == "" {
			return nil
		}
		patch["metadata"] = tree{"labels": tree{prefix + "instance-uid": nil}}
	default:
		return s.editContent(ctx, at)
	}
	return s.patch(ctx, at, patch)
}

// end deletes the Template and the instances, in any order. With evict, those in guest go with their namespace.
func (s *scenario) end(ctx context.Context, evict bool) error {
	toDelete := append(slices.Clone(s.instanceIDs), s.template.id)
	if evict {
		toDelete = slices.DeleteFunc(toDelete, func(at id) bool { return at.namespace == s.guest })
		toDelete = append(toDelete, id{kind: "Namespace", name: s.guest})
		maps.DeleteFunc(s.bystanders, func(at id, _ string) bool { return at.namespace == s.guest })
	}
	s.evicted = evict
	return s.removeInAnyOrder(ctx, toDelete)
}

// removeInAnyOrder ends the scenario.
func (s *scenario) removeInAnyOrder(ctx context.Context, toDelete []id) error {
	s.random.Shuffle(len(toDelete), func(i, j int) { toDelete[i], toDelete[j] = toDelete[j], toDelete[i] })
	s.ended = true
	clear(s.instances)
	for _, at := range toDelete {
		if err := errors.Join(s.remove(ctx, at), s.awaitWrites(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func deleteObject(ctx context.Context, at id) error {
	return framework.Poll(func() error { return client.IgnoreNotFound(framework.Cluster.Client.Delete(ctx, at.stub())) })
}

func read(ctx context.Context, at id) (*unstructured.Unstructured, error) {
	u := at.stub()
	return u, framework.Cluster.Client.Get(ctx, client.ObjectKeyFromObject(u), u)
}

func gone(ctx context.Context, at id) error {
	u, err := read(ctx, at)
	if err == nil {
		return fmt.Errorf("%s is still there, with the finalizers %v and the status %s", at, u.GetFinalizers(), object.Encode(u.Object["status"]))
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
