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
)

var (
	slots   = []string{"p", "q", "r", "s"}
	texts   = []string{"one", "two", "three"}
	colours = []string{"", "", "red", "blue"}
)

// world is one seed's Template, instances and namespaces, with what the test expects of them. Its
// choices follow from the seed alone, never from what the cluster has answered.
type world struct {
	seed uint64
	dice *rand.Rand
	// home holds the Template, and guest only instances.
	home, guest string
	template    *blueprint
	members     map[id]member
	source      string
	// ended says that the Template and every instance were deleted, and evicted that guest was too.
	ended, evicted bool

	// bystanders holds the resourceVersion of each object that the operator must leave alone.
	bystanders map[id]string
	// lasting holds the UID of each object that has had no reason to go since the last check.
	lasting map[id]types.UID
	// passwords holds the generated value of each instance that has not been deleted since it was seen.
	passwords map[id]string
	history   []string
}

func newWorld(t *testing.T, seed uint64) *world {
	t.Helper()
	stem := fmt.Sprint("seed-", seed)
	w := &world{
		seed: seed, dice: rand.New(rand.NewPCG(seed, 0)), home: newNamespace(t, stem), guest: newNamespace(t, stem),
		members: map[id]member{}, bystanders: map[id]string{}, passwords: map[id]string{},
	}
	// Neighbouring seeds differ in these, so that a few cover them all.
	w.template = &blueprint{
		id: id{"Template", w.home, "app"}, mode: "revert", parts: map[string]part{},
		engine: []string{"go", "v3", "go", "v4"}[seed%4], staged: seed%5 == 0, password: seed%3 != 0,
	}
	for _, slot := range slots[:3] {
		w.template.parts[slot] = w.newPart()
	}
	require.NoError(t, errors.Join(w.editSource(t.Context()), w.addBystander(t.Context(), w.home), w.addBystander(t.Context(), w.guest)))
	return w
}

func (w *world) note(format string, args ...any) {
	line := strings.NewReplacer(w.home, "home", w.guest, "guest").Replace(fmt.Sprintf(format, args...))
	w.history = append(w.history, time.Now().Format("15:04:05.000 ")+line)
}

func (w *world) chance(outOf int) bool { return w.dice.IntN(outOf) == 0 }

func (w *world) places() []id {
	return []id{{"TemplateInstance", w.home, "a"}, {"TemplateInstance", w.guest, "b"}, {"TemplateInstance", w.guest, "c"}}
}

func (w *world) newPart() part {
	kinds := slices.Sorted(maps.Keys(shapes))
	if w.template.staged {
		// With no kubelet, it would never be healthy, and would hold up the rollout.
		kinds = slices.DeleteFunc(kinds, func(kind string) bool { return kind == "Deployment" })
	}
	return part{kind: pick(w.dice, kinds), text: pick(w.dice, texts), extra: w.chance(2), abroad: w.chance(4)}
}

// addBystander makes a ConfigMap with the labels of an instance, as its objects' children might have.
func (w *world) addBystander(ctx context.Context, namespace string) error {
	at := id{"ConfigMap", namespace, "bystander"}
	u := at.stub()
	u.SetLabels(map[string]string{
		prefix + "instance": "b", prefix + "instance-name": "b", prefix + "instance-namespace": w.guest, prefix + "instance-uid": "copied",
	})
	err := cluster.Client.Create(ctx, u)
	w.bystanders[at] = u.GetResourceVersion()
	return err
}

// begin publishes the Template and its instances.
func (w *world) begin(ctx context.Context) error {
	errs := []error{w.publish(ctx)}
	for _, at := range w.places() {
		errs = append(errs, w.put(ctx, at, member{colour: pick(w.dice, colours)}))
	}
	return errors.Join(errs...)
}

// stir takes random steps, and then undoes whatever would rightly keep an instance from being ready.
func (w *world) stir(ctx context.Context, steps int) error {
	for range steps {
		step := pick(w.dice, []func(context.Context) error{
			w.editTemplate, w.editTemplate, w.editTemplate, w.editInstance, w.editInstance, w.deleteInstance, w.editSource, w.drift, w.drift,
		})
		if err := errors.Join(step(ctx), w.yield(ctx)); err != nil {
			return err
		}
	}
	var errs []error
	if w.template.flaw != "" {
		w.template.flaw = ""
		errs = append(errs, w.publish(ctx))
	}
	for _, at := range w.places() {
		if m := w.members[at]; m.suspended {
			errs = append(errs, w.put(ctx, at, member{colour: m.colour}))
		}
	}
	return errors.Join(errs...)
}

// yield lets the manager send a few writes, so that the next step lands in the middle of its work.
func (w *world) yield(ctx context.Context) error {
	goal := network.writesTo(w.home, w.guest) + w.dice.IntN(6)
	// A step may cause no write at all, so the wait is bounded. Nothing is asserted on it.
	for range 12 {
		if network.writesTo(w.home, w.guest) >= goal {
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

func (w *world) editTemplate(ctx context.Context) error {
	b := w.template
	b.flaw = pick(w.dice, []string{"", "", "", "", "", "", failingRender, takenName})
	if w.chance(5) {
		b.mode = pick(w.dice, []string{"revert", "strict"})
	}
	for range 1 + w.dice.IntN(2) {
		slot := pick(w.dice, slots)
		p, present := b.parts[slot]
		switch edit := w.dice.IntN(5); {
		case !present || edit == 0:
			p = w.newPart()
		case edit == 1:
			delete(b.parts, slot)
			continue
		case edit == 2:
			p.text = pick(w.dice, texts)
		default:
			p.extra = !p.extra
		}
		b.parts[slot] = p
	}
	return w.publish(ctx)
}

func (w *world) publish(ctx context.Context) error {
	w.note("publish %+v", []any{w.template.engine, w.template.mode, w.template.parts, w.template.flaw})
	w.expectLosses()
	return apply(ctx, w.home, w.template.manifest())
}

func (w *world) expectLosses() {
	expected := w.expected()
	maps.DeleteFunc(w.lasting, func(at id, _ types.UID) bool { return expected[at].content == nil })
}

func (w *world) editInstance(ctx context.Context) error {
	return w.put(ctx, pick(w.dice, w.places()), member{colour: pick(w.dice, colours), suspended: w.chance(5)})
}

func (w *world) put(ctx context.Context, at id, m member) error {
	w.note("put %s %+v", at, m)
	if _, exists := w.members[at]; !exists {
		if err := eventually(func() error { return gone(ctx, at) }); err != nil {
			return err
		}
	}
	w.members[at] = m
	return apply(ctx, at.namespace, m.manifest(at, w.template.id))
}

func (w *world) deleteInstance(ctx context.Context) error {
	return w.remove(ctx, pick(w.dice, w.places()))
}

func (w *world) remove(ctx context.Context, at id) error {
	w.note("delete %s", at)
	delete(w.members, at)
	delete(w.passwords, at)
	delete(w.lasting, at)
	w.expectLosses()
	return eventually(func() error { return client.IgnoreNotFound(cluster.Client.Delete(ctx, at.stub())) })
}

func (w *world) editSource(ctx context.Context) error {
	w.source = pick(w.dice, []string{"green", "amber", "grey"})
	w.note("set the source to %s", w.source)
	return apply(ctx, w.home, id{"ConfigMap", w.home, "source"}.manifest(map[string]string{"colour": w.source}))
}

// drift spoils a rendered object, if that exists yet.
func (w *world) drift(ctx context.Context) error {
	rendered := slices.SortedFunc(maps.Keys(w.expected()), func(a, b id) int { return cmp.Compare(a.name, b.name) })
	if len(rendered) == 0 {
		return nil
	}
	at, patch := pick(w.dice, rendered), tree{}
	switch w.dice.IntN(5) {
	case 0:
		return w.remove(ctx, at)
	case 1:
		patch["metadata"] = tree{"finalizers": nil}
	case 2:
		// Without this label, an object can be found only if its instance has had the time to list it.
		if w.lasting[at] == "" {
			return nil
		}
		patch["metadata"] = tree{"labels": tree{prefix + "instance-uid": nil}}
	default:
		if err := unstructured.SetNestedMap(patch, tree{"text": pick(w.dice, []any{"b2Zm", nil})}, shapes[at.kind].content...); err != nil {
			return err
		}
	}
	w.note("patch %s with %s", at, object.Encode(patch))
	return eventually(func() error {
		return client.IgnoreNotFound(cluster.Client.Patch(ctx, at.stub(), client.RawPatch(types.MergePatchType, object.Encode(patch))))
	})
}

// end deletes the Template and the instances, in any order. With evict, those in guest go with their namespace.
func (w *world) end(ctx context.Context, evict bool) error {
	doomed := append(w.places(), w.template.id)
	if evict {
		doomed = slices.DeleteFunc(doomed, func(at id) bool { return at.namespace == w.guest })
		doomed = append(doomed, id{kind: "Namespace", name: w.guest})
		maps.DeleteFunc(w.bystanders, func(at id, _ string) bool { return at.namespace == w.guest })
	}
	w.dice.Shuffle(len(doomed), func(i, j int) { doomed[i], doomed[j] = doomed[j], doomed[i] })
	w.ended, w.evicted = true, evict
	clear(w.members)
	for _, at := range doomed {
		if err := errors.Join(w.remove(ctx, at), w.yield(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func gone(ctx context.Context, at id) error {
	u := at.stub()
	err := cluster.Client.Get(ctx, client.ObjectKeyFromObject(u), u)
	if err == nil {
		return fmt.Errorf("%s is still there, with the finalizers %v and the status %s", at, u.GetFinalizers(), object.Encode(u.Object["status"]))
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
