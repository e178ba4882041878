package faults

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/tests/framework"
)

var (
	slots   = []string{"p", "q", "r", "s"}
	texts   = []string{"one", "two", "three"}
	colours = []string{"", "", "red", "blue"}
)

// scenario is one seed's Template, instances and namespaces, with what the test expects of them. Its
// choices follow from the seed alone, never from what the cluster has answered.
type scenario struct {
	seed   uint64
	random *rand.Rand
	// home holds the Template, and guest only instances.
	home, guest string
	template    *templateModel
	instances   map[id]instanceModel
	source      string
	// ended says that the Template and every instance were deleted, and evicted that guest was too.
	ended, evicted bool

	// bystanders holds the resourceVersion of each object that the operator must leave alone.
	bystanders map[id]string
	// keptUIDs holds the UID of each object that has had no reason to go since the last check.
	keptUIDs map[id]types.UID
	// passwords holds the generated value of each instance that has not been deleted since it was seen.
	passwords map[id]string
	history   []string
}

func newScenario(t *testing.T, seed uint64) *scenario {
	t.Helper()
	s := &scenario{
		seed: seed, random: rand.New(rand.NewPCG(seed, 0)), home: framework.NewNamespace(t).Name, guest: framework.NewNamespace(t).Name,
		instances: map[id]instanceModel{}, bystanders: map[id]string{}, passwords: map[id]string{},
	}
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

func (s *scenario) note(format string, args ...any) {
	line := strings.NewReplacer(s.home, "home", s.guest, "guest").Replace(fmt.Sprintf(format, args...))
	s.history = append(s.history, time.Now().Format("15:04:05.000 ")+line)
}

func (s *scenario) chance(outOf int) bool { return s.random.IntN(outOf) == 0 }

func (s *scenario) instanceIDs() []id {
	return []id{{"TemplateInstance", s.home, "a"}, {"TemplateInstance", s.guest, "b"}, {"TemplateInstance", s.guest, "c"}}
}

func (s *scenario) newPart() part {
	kinds := slices.Sorted(maps.Keys(shapes))
	if s.template.staged {
		// With no kubelet, it would never be healthy, and would hold up the rollout.
		kinds = slices.DeleteFunc(kinds, func(kind string) bool { return kind == "Deployment" })
	}
	return part{kind: pick(s.random, kinds), text: pick(s.random, texts), extra: s.chance(2), inHome: s.chance(4)}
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
	for _, at := range s.instanceIDs() {
		errs = append(errs, s.applyInstance(ctx, at, instanceModel{colour: pick(s.random, colours)}))
	}
	return errors.Join(errs...)
}

// takeRandomSteps takes random steps, and then undoes whatever would rightly keep an instance from being ready.
func (s *scenario) takeRandomSteps(ctx context.Context, steps int) error {
	for range steps {
		step := pick(s.random, []func(context.Context) error{
			s.editTemplate, s.editTemplate, s.editTemplate, s.editInstance, s.editInstance, s.deleteInstance, s.editSource, s.drift, s.drift,
		})
		if err := errors.Join(step(ctx), s.awaitWrites(ctx)); err != nil {
			return err
		}
	}
	var errs []error
	if s.template.flaw != "" {
		s.template.flaw = ""
		errs = append(errs, s.publish(ctx))
	}
	for _, at := range s.instanceIDs() {
		if m := s.instances[at]; m.suspended {
			errs = append(errs, s.applyInstance(ctx, at, instanceModel{colour: m.colour}))
		}
	}
	return errors.Join(errs...)
}

// awaitWrites lets the manager send a few writes, so that the next step lands in the middle of its work.
func (s *scenario) awaitWrites(ctx context.Context) error {
	goal := network.writesTo(s.home, s.guest) + s.random.IntN(6)
	// A step may cause no write at all, so the wait is bounded. Nothing is asserted on it.
	for range 12 {
		if network.writesTo(s.home, s.guest) >= goal {
			break
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}

func (s *scenario) editTemplate(ctx context.Context) error {
	b := s.template
	b.flaw = pick(s.random, []string{"", "", "", "", "", "", failingRender, takenName})
	if s.chance(5) {
		b.mode = pick(s.random, []string{"revert", "strict"})
	}
	for range 1 + s.random.IntN(2) {
		slot := pick(s.random, slots)
		p, present := b.parts[slot]
		switch edit := s.random.IntN(5); {
		case !present || edit == 0:
			p = s.newPart()
		case edit == 1:
			delete(b.parts, slot)
			continue
		case edit == 2:
			p.text = pick(s.random, texts)
		default:
			p.extra = !p.extra
		}
		b.parts[slot] = p
	}
	return s.publish(ctx)
}

func (s *scenario) publish(ctx context.Context) error {
	s.note("publish %+v", []any{s.template.engine, s.template.mode, s.template.parts, s.template.flaw})
	s.forgetRemovedObjects()
	return apply(ctx, s.home, s.template.manifest())
}

func (s *scenario) forgetRemovedObjects() {
	expected := s.expected()
	maps.DeleteFunc(s.keptUIDs, func(at id, _ types.UID) bool { return expected[at].content == nil })
}

func (s *scenario) editInstance(ctx context.Context) error {
	return s.applyInstance(ctx, pick(s.random, s.instanceIDs()), instanceModel{colour: pick(s.random, colours), suspended: s.chance(5)})
}

func (s *scenario) applyInstance(ctx context.Context, at id, m instanceModel) error {
	s.note("apply %s %+v", at, m)
	if _, exists := s.instances[at]; !exists {
		if err := framework.Poll(func() error { return gone(ctx, at) }); err != nil {
			return err
		}
	}
	s.instances[at] = m
	return apply(ctx, at.namespace, m.manifest(at, s.template.id))
}

func (s *scenario) deleteInstance(ctx context.Context) error {
	return s.remove(ctx, pick(s.random, s.instanceIDs()))
}

func (s *scenario) remove(ctx context.Context, at id) error {
	s.note("delete %s", at)
	delete(s.instances, at)
	delete(s.passwords, at)
	delete(s.keptUIDs, at)
	s.forgetRemovedObjects()
	return framework.Poll(func() error { return client.IgnoreNotFound(framework.Cluster.Client.Delete(ctx, at.stub())) })
}

func (s *scenario) editSource(ctx context.Context) error {
	s.source = pick(s.random, []string{"green", "amber", "grey"})
	s.note("set the source to %s", s.source)
	return apply(ctx, s.home, id{"ConfigMap", s.home, "source"}.manifest(map[string]string{"colour": s.source}))
}

// drift edits or deletes a rendered object, if that exists yet.
func (s *scenario) drift(ctx context.Context) error {
	rendered := slices.SortedFunc(maps.Keys(s.expected()), func(a, b id) int { return cmp.Compare(a.name, b.name) })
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
		if err := unstructured.SetNestedMap(patch, tree{"text": pick(s.random, []any{"b2Zm", nil})}, shapes[at.kind].content...); err != nil {
			return err
		}
	}
	s.note("patch %s with %s", at, object.Encode(patch))
	return framework.Poll(func() error {
		return client.IgnoreNotFound(framework.Cluster.Client.Patch(ctx, at.stub(), client.RawPatch(types.MergePatchType, object.Encode(patch))))
	})
}

// end deletes the Template and the instances, in any order. With evict, those in guest go with their namespace.
func (s *scenario) end(ctx context.Context, evict bool) error {
	toDelete := append(s.instanceIDs(), s.template.id)
	if evict {
		toDelete = slices.DeleteFunc(toDelete, func(at id) bool { return at.namespace == s.guest })
		toDelete = append(toDelete, id{kind: "Namespace", name: s.guest})
		maps.DeleteFunc(s.bystanders, func(at id, _ string) bool { return at.namespace == s.guest })
	}
	s.random.Shuffle(len(toDelete), func(i, j int) { toDelete[i], toDelete[j] = toDelete[j], toDelete[i] })
	s.ended, s.evicted = true, evict
	clear(s.instances)
	for _, at := range toDelete {
		if err := errors.Join(s.remove(ctx, at), s.awaitWrites(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func gone(ctx context.Context, at id) error {
	u := at.stub()
	err := framework.Cluster.Client.Get(ctx, client.ObjectKeyFromObject(u), u)
	if err == nil {
		return fmt.Errorf("%s is still there, with the finalizers %v and the status %s", at, u.GetFinalizers(), object.Encode(u.Object["status"]))
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
