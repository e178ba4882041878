package faults

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/tests/framework"
)

const (
	typedFinalizer = prefix + "typed-object"
	defaultColour  = "plain"
)

// kindModel is the kind WebApp that a Template publishes.
type kindModel struct {
	group, instantiableBy string
	// fields holds the names of the parameters. Each is a declared status field too.
	fields []string
}

// spec returns the kind's part of the Template's spec.
func (k *kindModel) spec() tree {
	var parameters, declared []tree
	for _, name := range k.fields {
		parameters = append(parameters, tree{"name": name, "value": defaultColour})
		declared = append(declared, tree{"path": name, "value": "{{ .spec." + name + " }}"})
	}
	return tree{"api": tree{"group": k.group, "kind": "WebApp"}, "parameters": parameters, "status": tree{"fields": declared}}
}

// colour returns the template of the objects' colour, which shows the WebApp's label and each of its values.
func (k *kindModel) colour() string {
	colour := "e{{ index .instance.labels `edits` }}"
	for _, name := range k.fields {
		colour += "-{{ .parameters." + name + " }}"
	}
	return colour
}

// webAppModel is a WebApp, as the test sees it.
type webAppModel struct {
	values map[string]string
	// edits is its label of that name.
	edits int
}

// kindScenario is a scenario whose instances come from WebApps.
type kindScenario struct {
	*scenario
	kind *kindModel
	crd  id
	// webAppIDs holds every WebApp that there may be, and webApps those that there should be now.
	webAppIDs []id
	webApps   map[id]webAppModel
	// remade holds the WebApps that were made again after their CRD, and have not been deleted since.
	remade sets.Set[id]
}

func newKindScenario(t *testing.T, seed uint64) *kindScenario {
	t.Helper()
	base := newBaseScenario(t, "a kind", seed, "home", "guest")
	home, guest := base.namespaces["home"], base.namespaces["guest"]
	ns := &framework.Namespace{T: t, Name: home, Home: home}
	ns.GrantKind("WebApp")
	s := &kindScenario{
		scenario: &scenario{baseScenario: base, home: home, guest: guest, instances: map[id]instanceModel{}},
		kind:     &kindModel{group: ns.Expand(framework.KindGroup), instantiableBy: []string{"Anyone", "Kind"}[seed%2], fields: []string{"colour"}},
		crd:      id{kind: "CustomResourceDefinition.apiextensions.k8s.io", name: ns.Expand(framework.WebAppCRD)},
		webApps:  map[id]webAppModel{}, remade: sets.New[id](),
	}
	s.template = &templateModel{
		id: id{"Template", home, "app"}, mode: "revert", kind: s.kind, password: true,
		engine: []string{"go", "go", "v4", "go", "v3"}[seed%5], staged: seed%3 == 0,
		// No edit removes the first, so some object always shows the colour.
		parts: map[string]part{"always": {kind: "ConfigMap", text: "one"}},
	}
	s.template.parts[slots[0]] = s.newPart()
	s.steps = []step{s.editWebApp, s.editWebApp, s.relabel, s.relabel, s.deleteWebApp, s.deleteWebApp, s.tamper, s.editTemplate, s.drift}
	kind := "WebApp." + s.kind.group
	s.webAppIDs = []id{{kind, home, "a"}, {kind, guest, "b"}, {kind, guest, "c"}}
	for _, at := range s.webAppIDs {
		s.instanceIDs = append(s.instanceIDs, instanceBehind(at))
	}
	require.NoError(t, errors.Join(s.addBystander(t.Context(), home), s.addBystander(t.Context(), guest)))
	// The managers of later tests would watch the kind.
	t.Cleanup(func() { assert.NoError(t, deleteObject(context.WithoutCancel(t.Context()), s.crd)) })
	return s
}

func instanceBehind(webApp id) id {
	return id{"TemplateInstance", webApp.namespace, "webapp-" + webApp.name}
}

func (s *kindScenario) begin(ctx context.Context) error {
	errs := []error{s.publish(ctx)}
	for _, at := range s.webAppIDs {
		errs = append(errs, s.applyWebApp(ctx, at, webAppModel{values: s.randomValues()}))
	}
	return errors.Join(errs...)
}

// change opens with a new field.
func (s *kindScenario) change(ctx context.Context) error {
	s.stoppedEdits++
	if err := errors.Join(s.addField(ctx), s.takeRandomSteps(ctx, stepsPerRound/2)); err != nil {
		return err
	}
	// The API server takes seven seconds to replace a CRD. So most seeds delete theirs only in the second round of
	// changes, which waits for the paused leader anyway.
	if s.stoppedEdits == 2 || s.seed%4 == 0 {
		if err := s.deleteCRD(ctx); err != nil {
			return err
		}
	}
	return s.takeRandomSteps(ctx, stepsPerRound/2)
}

// changeAndEnd deletes the WebApps and the Template, in any order.
func (s *kindScenario) changeAndEnd(ctx context.Context) error {
	if s.seed%4 == 0 {
		if err := s.deleteCRD(ctx); err != nil {
			return err
		}
	}
	if err := errors.Join(s.takeRandomSteps(ctx, stepsPerRound/2), s.awaitTakenBack(ctx, s.webAppIDs...)); err != nil {
		return err
	}
	clear(s.webApps)
	return s.removeInAnyOrder(ctx, append(slices.Clone(s.webAppIDs), s.template.id))
}

// predict works out the instances from the WebApps.
func (s *kindScenario) predict() {
	for at, m := range s.webApps {
		colour := "e" + strconv.Itoa(m.edits)
		for _, name := range s.kind.fields {
			colour += "-" + cmp.Or(m.values[name], defaultColour)
		}
		s.instances[instanceBehind(at)] = instanceModel{colour: colour}
	}
}

func (s *kindScenario) randomValues() map[string]string {
	values := map[string]string{}
	for _, name := range s.kind.fields {
		if colour := pick(s.random, colours); colour != "" {
			values[name] = colour
		}
	}
	return values
}

// applyWebApp tries until the server has a schema that admits the WebApp.
func (s *kindScenario) applyWebApp(ctx context.Context, at id, m webAppModel) error {
	s.note("apply %s %+v", at, m)
	if _, exists := s.webApps[at]; !exists {
		if err := framework.Poll(func() error { return gone(ctx, at) }); err != nil {
			return err
		}
	}
	s.webApps[at] = m
	s.predict()
	u := at.stub()
	u.SetLabels(map[string]string{"edits": strconv.Itoa(m.edits)})
	u.Object["spec"] = m.values
	return apply(ctx, at.namespace, string(object.Encode(u.Object)))
}

func (s *kindScenario) editWebApp(ctx context.Context) error {
	at := pick(s.random, s.webAppIDs)
	return s.applyWebApp(ctx, at, webAppModel{values: s.randomValues(), edits: s.webApps[at].edits})
}

// relabel leaves the generation of a WebApp as it is, or makes one with an empty spec.
func (s *kindScenario) relabel(ctx context.Context) error {
	at := pick(s.random, s.webAppIDs)
	m := webAppModel{values: map[string]string{}, edits: s.webApps[at].edits + 1}
	maps.Copy(m.values, s.webApps[at].values)
	return s.applyWebApp(ctx, at, m)
}

// addField gives the kind a field, and has a WebApp set it as soon as the server allows.
func (s *kindScenario) addField(ctx context.Context) error {
	name, at := "trim"+strconv.Itoa(len(s.kind.fields)), pick(s.random, s.webAppIDs)
	s.note("add the field %s", name)
	s.kind.fields = append(s.kind.fields, name)
	return errors.Join(s.publish(ctx), s.applyWebApp(ctx, at, webAppModel{values: map[string]string{name: "gold"}, edits: s.webApps[at].edits}))
}

func (s *kindScenario) deleteWebApp(ctx context.Context) error {
	at := pick(s.random, s.webAppIDs)
	if err := s.awaitTakenBack(ctx, at); err != nil {
		return err
	}
	delete(s.webApps, at)
	s.forget(instanceBehind(at))
	return s.remove(ctx, at)
}

// awaitTakenBack waits for the finalizer of WebApps that were made again. Without it, one could come and go unseen, and
// its instance would rightly stay.
func (s *kindScenario) awaitTakenBack(ctx context.Context, webApps ...id) error {
	return framework.Poll(func() error {
		for _, at := range webApps {
			if !s.remade.Has(at) {
				continue
			}
			if live, err := read(ctx, at); err != nil || len(live.GetFinalizers()) == 0 {
				return errors.Join(fmt.Errorf("%s has no finalizer", at), err)
			}
			s.remade.Delete(at)
		}
		return nil
	})
}

// tamper deletes or edits an instance as an exempt user, if it exists yet. The operator must undo that.
func (s *kindScenario) tamper(ctx context.Context) error {
	at := pick(s.random, s.instanceIDs)
	if s.chance(3) {
		defer s.predict()
		return s.remove(ctx, at)
	}
	patches := []tree{{"metadata": tree{"labels": tree{prefix + "kind": nil}}}}
	// Otherwise not even an exempt user may write the spec.
	if s.kind.instantiableBy == "Anyone" {
		patches = append(patches, tree{"spec": tree{"suspend": true}}, tree{"spec": tree{"parameters": []tree{{"name": "colour", "value": "tampered"}}}})
	}
	return s.patch(ctx, at, pick(s.random, patches))
}

// deleteCRD makes the WebApps again once the operator has brought the CRD back. It forgets no object and no password.
func (s *kindScenario) deleteCRD(ctx context.Context) error {
	var deleted *unstructured.Unstructured
	err := framework.Poll(func() (err error) {
		// A WebApp that is still being deleted when its CRD is would keep its instance too.
		if err := s.checkDeletedWebApps(ctx); err != nil {
			return err
		}
		deleted, err = read(ctx, s.crd)
		return err
	})
	if err != nil {
		return err
	}
	s.note("delete the CRD")
	err = framework.Poll(func() error {
		live, err := read(ctx, s.crd)
		if err != nil || live.GetUID() != deleted.GetUID() {
			return err
		}
		if live.GetDeletionTimestamp() == nil {
			err = framework.Cluster.Client.Delete(ctx, live, client.Preconditions{UID: new(live.GetUID())})
		}
		return errors.Join(fmt.Errorf("the CRD is not replaced, and says: %s", object.Encode(live.Object["status"])), err)
	})
	for _, at := range s.webAppIDs {
		if m, exists := s.webApps[at]; exists && err == nil {
			s.remade.Insert(at)
			err = s.applyWebApp(ctx, at, m)
		}
	}
	return err
}
