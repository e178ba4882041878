package faults

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework"
)

const clusterInstanceName = "c"

var (
	tenantRoles = []string{"tenant-1", "tenant-2", "tenant-3"}
	tiers       = []string{"gold", "gold", "silver", "none"}
	selections  = [][]string{{"gold"}, {"silver"}, {"gold", "silver"}, {"gold", "silver"}}
)

// v1alpha1Scenario is one seed's v1alpha1 Template and instances, with what the test expects of them. There
// is a TemplateInstance in each of home and guest, and a ClusterTemplateInstance that selects among the tenants.
type v1alpha1Scenario struct {
	*baseScenario
	template        *v1alpha1Template
	clusterInstance id
	instances       map[id]v1alpha1Instance
	tenants         map[string]tenantNamespace
	source          string
	// edits counts the edits of instances and namespaces, so that no two get the same number.
	edits int
	// deleted holds the Template and any namespace, once the scenario has ended.
	deleted []id
}

func newV1alpha1Scenario(t *testing.T, seed uint64) *v1alpha1Scenario {
	t.Helper()
	base := newBaseScenario(t, "v1alpha1", seed, slices.Concat([]string{"home", "guest"}, tenantRoles)...)
	home := base.namespaces["home"]
	s := &v1alpha1Scenario{
		baseScenario: base, clusterInstance: id{kind: v1alpha1Kind + "ClusterTemplateInstance", name: home},
		instances: map[id]v1alpha1Instance{}, tenants: map[string]tenantNamespace{},
		template: &v1alpha1Template{
			id: id{kind: v1alpha1Kind + "Template", name: home}, home: home, parts: map[string]part{}, mapped: true,
			engine: []string{"manifests", "gotemplate", "helm"}[seed%3],
		},
	}
	for _, slot := range slots[:3] {
		s.template.parts[slot] = s.newPart()
	}
	errs := []error{s.editSource(t.Context())}
	for _, role := range []string{"home", "guest"} {
		errs = append(errs, s.setTier(t.Context(), s.namespaces[role], "none"))
	}
	for i, role := range tenantRoles {
		errs = append(errs, s.setTier(t.Context(), s.namespaces[role], tiers[i]))
	}
	require.NoError(t, errors.Join(errs...))
	return s
}

func (s *v1alpha1Scenario) instanceIDs() []id {
	const kind = v1alpha1Kind + "TemplateInstance"
	return []id{{kind, s.namespaces["home"], "a"}, {kind, s.namespaces["guest"], "b"}, s.clusterInstance}
}

func (s *v1alpha1Scenario) newPart() part {
	return part{kind: pick(s.random, slices.Sorted(maps.Keys(shapes))), text: pick(s.random, texts), extra: s.chance(2)}
}

// begin publishes the Template and its instances, and puts a bystander in each namespace.
func (s *v1alpha1Scenario) begin(ctx context.Context) error {
	errs := []error{s.publish(ctx)}
	for _, at := range s.instanceIDs() {
		errs = append(errs, s.applyInstance(ctx, at))
	}
	for _, namespace := range s.namespaces {
		errs = append(errs, framework.Poll(func() error { return s.addBystander(ctx, namespace) }))
	}
	return errors.Join(errs...)
}

// addBystander makes a ConfigMap with the labels of the ClusterTemplateInstance, as its objects' children might have.
func (s *v1alpha1Scenario) addBystander(ctx context.Context, namespace string) error {
	instance, at := s.clusterInstance.stub(), id{"ConfigMap", namespace, "bystander"}
	if err := framework.Cluster.Client.Get(ctx, client.ObjectKeyFromObject(instance), instance); err != nil {
		return err
	}
	u := at.stub()
	u.SetLabels(map[string]string{v1alpha1Prefix + "instance-uid": string(instance.GetUID()), v1alpha1Prefix + "target-namespace": namespace})
	err := framework.Cluster.Client.Create(ctx, u)
	s.bystanders[at] = u.GetResourceVersion()
	return err
}

func (s *v1alpha1Scenario) change(ctx context.Context) error {
	if err := s.revertStoppedEdit(ctx); err != nil {
		return err
	}
	return s.takeRandomSteps(ctx, stepsPerRound)
}

// takeRandomSteps takes random steps, and then undoes whatever would rightly keep an instance from being deployed.
func (s *v1alpha1Scenario) takeRandomSteps(ctx context.Context, steps int) error {
	for range steps {
		step := pick(s.random, []func(context.Context) error{
			s.editTemplate, s.editTemplate, s.editTemplate, s.editInstance, s.editInstance, s.editClusterInstance,
			s.relabel, s.relabel, s.deleteInstance, s.editSource, s.drift, s.drift,
		})
		err := step(ctx)
		s.forgetRemovedObjects()
		if err := errors.Join(err, s.awaitWrites(ctx)); err != nil {
			return err
		}
	}
	if s.template.flaw == "" {
		return nil
	}
	s.template.flaw = ""
	return s.publish(ctx)
}

// forgetRemovedObjects allows whatever is not expected now to be different when it returns.
func (s *v1alpha1Scenario) forgetRemovedObjects() {
	expected := s.expected()
	maps.DeleteFunc(s.keptUIDs, func(at id, _ types.UID) bool { return expected[at].content == nil })
	deployments := s.deployments()
	maps.DeleteFunc(s.passwords, func(at id, _ string) bool { return deployments[at] == id{} })
}

func (s *v1alpha1Scenario) editTemplate(ctx context.Context) error {
	m := s.template
	m.flaw = pick(s.random, flaws)
	if s.chance(5) {
		m.mapped = !m.mapped
	}
	s.editParts(m.parts, s.newPart)
	return s.publish(ctx)
}

func (s *v1alpha1Scenario) publish(ctx context.Context) error {
	m := s.template
	m.edits++
	s.note("publish %+v", []any{m.edits, m.engine, m.parts, m.mapped, m.flaw})
	return apply(ctx, "", m.manifest())
}

func (s *v1alpha1Scenario) editInstance(ctx context.Context) error {
	return s.applyInstance(ctx, pick(s.random, s.instanceIDs()))
}

func (s *v1alpha1Scenario) editClusterInstance(ctx context.Context) error {
	return s.applyInstance(ctx, s.clusterInstance)
}

// applyInstance creates or edits an instance. A ClusterTemplateInstance gets another selector too.
func (s *v1alpha1Scenario) applyInstance(ctx context.Context, at id) error {
	s.edits++
	m := v1alpha1Instance{name: at.name, colour: pick(s.random, []string{"red", "blue"}), edits: s.edits}
	if at == s.clusterInstance {
		m.name, m.tiers = clusterInstanceName, pick(s.random, selections)
	}
	s.note("apply %s %+v", at, m)
	before := s.selected()
	s.instances[at] = m
	s.allowSharedObjectToGo(before)
	return apply(ctx, at.namespace, m.manifest(at, s.template.id))
}

func (s *v1alpha1Scenario) relabel(ctx context.Context) error {
	return s.setTier(ctx, s.namespaces[pick(s.random, tenantRoles)], pick(s.random, tiers))
}

func (s *v1alpha1Scenario) setTier(ctx context.Context, namespace, tier string) error {
	s.edits++
	before := s.selected()
	s.tenants[namespace] = tenantNamespace{tier: tier, edits: s.edits}
	s.allowSharedObjectToGo(before)
	return s.labelTenant(ctx, namespace, s.tenants[namespace])
}

// allowSharedObjectToGo follows a change of the selection. The manager learns of selectors and of labels by
// different watches, so it may see any mixture of old and new, and in one of those no namespace may be selected.
func (s *v1alpha1Scenario) allowSharedObjectToGo(before []string) {
	if !slices.Equal(before, s.selected()) {
		shared, _ := s.template.shared()
		delete(s.keptUIDs, shared)
	}
}

func (s *v1alpha1Scenario) deleteInstance(ctx context.Context) error {
	return s.remove(ctx, pick(s.random, s.instanceIDs()))
}

func (s *v1alpha1Scenario) remove(ctx context.Context, at id) error {
	s.note("delete %s", at)
	delete(s.instances, at)
	delete(s.keptUIDs, at)
	return deleteObject(ctx, at)
}

func (s *v1alpha1Scenario) editSource(ctx context.Context) error {
	s.source = pick(s.random, []string{"green", "amber", "grey"})
	s.note("set the source to %s", s.source)
	return apply(ctx, "", id{"ConfigMap", s.template.home, "source"}.manifest(map[string]string{"text": s.source}))
}

// drift edits or deletes a rendered object, if that exists yet.
func (s *v1alpha1Scenario) drift(ctx context.Context) error {
	rendered := slices.SortedFunc(maps.Keys(s.expected()), id.compare)
	if len(rendered) == 0 {
		return nil
	}
	at := pick(s.random, rendered)
	if s.chance(3) {
		return s.remove(ctx, at)
	}
	return s.editContent(ctx, at)
}

// changeAndEnd deletes the instances in any order, and then the Template, which the webhook keeps until then.
func (s *v1alpha1Scenario) changeAndEnd(ctx context.Context) error {
	if err := s.takeRandomSteps(ctx, stepsPerRound/2); err != nil {
		return err
	}
	toDelete := s.instanceIDs()
	// The namespace controller waits five seconds, so the seeds of `make test` do without it.
	if s.seed%7 == 0 {
		evicted := id{kind: "Namespace", name: s.namespaces[pick(s.random, tenantRoles)]}
		toDelete, s.deleted = append(toDelete, evicted), append(s.deleted, evicted)
		delete(s.bystanders, id{"ConfigMap", evicted.name, "bystander"})
	}
	s.random.Shuffle(len(toDelete), func(i, j int) { toDelete[i], toDelete[j] = toDelete[j], toDelete[i] })
	s.deleted = append(s.deleted, s.template.id)
	for _, at := range append(toDelete, s.template.id) {
		if err := errors.Join(s.remove(ctx, at), s.awaitWrites(ctx)); err != nil {
			return err
		}
	}
	return nil
}
