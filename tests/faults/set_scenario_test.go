package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/tests/framework"
)

const setName = "baseline"

var setColours = []string{"red", "blue", "green"}

// setScenario is a scenario whose instances come from a TemplateInstanceSet in home, which selects the tenants
// that are gold or silver.
type setScenario struct {
	*scenario
	set       id
	colour    string
	overrides []override
	// tenants lacks a namespace while that is deleted.
	tenants map[string]tenantNamespace
	// edits counts the edits of namespaces. Objects show the number of their namespace's last one, since a check
	// could otherwise pass before the manager has seen the namespace leave and come back.
	edits int
	// lookalike has the name and the labels of the set's instances, in a namespace that is never selected.
	lookalike *v2alpha1.TemplateInstance
}

// override matches one namespace or, without one, a tier.
type override struct{ namespace, tier, colour string }

func newSetScenario(t *testing.T, seed uint64) *setScenario {
	t.Helper()
	base := newBaseScenario(t, "a set", seed, append([]string{"home"}, tenantRoles...)...)
	home := base.namespaces["home"]
	s := &setScenario{
		scenario: &scenario{baseScenario: base, home: home, instances: map[id]instanceModel{}},
		set:      id{"TemplateInstanceSet", home, setName}, tenants: map[string]tenantNamespace{}, lookalike: &v2alpha1.TemplateInstance{},
	}
	s.template = &templateModel{
		id: id{"Template", home, "app"}, mode: "strict", engine: "go", staged: seed%2 == 0, password: true, forSets: true,
		// No edit removes the first, so some object always shows the colour.
		parts: map[string]part{"always": {kind: "ConfigMap", text: "one"}},
	}
	s.template.parts[slots[0]] = s.newPart()
	s.steps = []step{s.editValues, s.editValues, s.editValues, s.relabel, s.relabel, s.relabel, s.tamper, s.tamper, s.editTemplate, s.drift}
	for i, role := range tenantRoles {
		s.instanceIDs = append(s.instanceIDs, id{"TemplateInstance", s.namespaces[role], setName})
		require.NoError(t, s.addTenant(t.Context(), s.namespaces[role], tiers[i]))
	}
	s.lookalike.Namespace, s.lookalike.Name, s.lookalike.Labels, s.lookalike.Spec.TemplateRef.Name = home, setName, s.labels(), "other"
	require.NoError(t, framework.Cluster.Client.Create(t.Context(), s.lookalike))
	return s
}

func (s *setScenario) labels() client.MatchingLabels {
	return client.MatchingLabels{prefix + "set-name": setName, prefix + "set-namespace": s.home}
}

func (s *setScenario) begin(ctx context.Context) error {
	return errors.Join(s.publish(ctx), s.editValues(ctx))
}

// change opens with a selector that is mistyped, and reverted once the prune limit has blocked it.
func (s *setScenario) change(ctx context.Context) error {
	s.stoppedEdits++
	var deleted string
	// The namespace controller waits five seconds. So most seeds delete one only in the second round of changes,
	// which waits longer than that for the paused leader.
	if s.stoppedEdits == 2 || s.seed%7 == 0 {
		deleted = pick(s.random, s.instanceIDs).namespace
		delete(s.tenants, deleted)
		s.predict()
		if err := s.remove(ctx, id{kind: "Namespace", name: deleted}); err != nil {
			return err
		}
	}
	if len(s.instances) > 0 {
		if err := errors.Join(s.applySet(ctx, true), awaitReport(ctx, []id{s.set}, "PruneBlocked"), s.applySet(ctx, false)); err != nil {
			return err
		}
	}
	if err := s.takeRandomSteps(ctx, stepsPerRound); err != nil || deleted == "" {
		return err
	}
	if err := framework.Poll(func() error { return gone(ctx, id{kind: "Namespace", name: deleted}) }); err != nil {
		return err
	}
	return s.addTenant(ctx, deleted, "gold")
}

// changeAndEnd deletes the set and the Template, in any order.
func (s *setScenario) changeAndEnd(ctx context.Context) error {
	if err := s.takeRandomSteps(ctx, stepsPerRound/2); err != nil {
		return err
	}
	return s.removeInAnyOrder(ctx, []id{s.set, s.template.id})
}

// predict works out the instances from the set and the namespaces. One that leaves may return with a new password.
func (s *setScenario) predict() {
	for _, at := range s.instanceIDs {
		tenant, exists := s.tenants[at.namespace]
		if !exists || tenant.tier == "none" {
			s.forget(at)
			continue
		}
		colour := s.colour
		for _, o := range s.overrides {
			if o.namespace == at.namespace || o.tier == tenant.tier {
				colour = o.colour
			}
		}
		s.instances[at] = instanceModel{colour: fmt.Sprintf("%s-%d", colour, tenant.edits)}
	}
}

func (s *setScenario) editValues(ctx context.Context) error {
	s.colour, s.overrides = pick(s.random, setColours), nil
	for range s.random.IntN(3) {
		o := pick(s.random, []override{{tier: "gold"}, {tier: "silver"}, {namespace: pick(s.random, s.instanceIDs).namespace}})
		o.colour = pick(s.random, setColours)
		s.overrides = append(s.overrides, o)
	}
	s.predict()
	return s.applySet(ctx, false)
}

// applySet sets a prune limit only beside the mistyped selector, since it would rightly block random relabelling too.
func (s *setScenario) applySet(ctx context.Context, mistyped bool) error {
	s.note("apply the set with %s and %+v; mistyped: %t", s.colour, s.overrides, mistyped)
	parameters := func(colour string) []tree { return []tree{{"name": "colour", "value": colour}} }
	overrides := []tree{}
	for _, o := range s.overrides {
		if o.namespace != "" {
			overrides = append(overrides, tree{"namespaces": []string{o.namespace}, "parameters": parameters(o.colour)})
		} else {
			overrides = append(overrides, tree{"namespaceSelector": tree{"matchLabels": tree{"tier": o.tier}}, "parameters": parameters(o.colour)})
		}
	}
	spec := tree{"templateRef": tree{"name": s.template.name}, "parameters": parameters(s.colour), "overrides": overrides}
	key := "tenant-of"
	if mistyped {
		key, spec["prune"] = "tenant-off", tree{"maxPercent": 10}
	}
	spec["namespaceSelector"] = tree{
		"matchLabels":      tree{key: s.home},
		"matchExpressions": []tree{{"key": "tier", "operator": "In", "values": []string{"gold", "silver"}}},
	}
	return apply(ctx, s.home, s.set.withSpec(spec))
}

// addTenant has the bystander in place before the namespace is selected, since a flawed Template renders its name.
func (s *setScenario) addTenant(ctx context.Context, namespace, tier string) error {
	return errors.Join(s.setTier(ctx, namespace, "none"), framework.Poll(func() error { return s.addBystander(ctx, namespace) }), s.setTier(ctx, namespace, tier))
}

func (s *setScenario) relabel(ctx context.Context) error {
	namespace, tier := pick(s.random, s.instanceIDs).namespace, pick(s.random, tiers)
	if _, exists := s.tenants[namespace]; !exists {
		return nil
	}
	return s.setTier(ctx, namespace, tier)
}

func (s *setScenario) setTier(ctx context.Context, namespace, tier string) error {
	s.edits++
	s.tenants[namespace] = tenantNamespace{tier: tier, edits: s.edits}
	s.predict()
	return s.labelTenant(ctx, namespace, s.tenants[namespace])
}

// tamper deletes or edits an instance as an exempt user, if it exists yet. The set must undo that.
func (s *setScenario) tamper(ctx context.Context) error {
	at := pick(s.random, s.instanceIDs)
	if s.chance(3) {
		defer s.predict()
		return s.remove(ctx, at)
	}
	return s.patch(ctx, at, pick(s.random, []tree{
		{"spec": tree{"parameters": []tree{{"name": "colour", "value": "tampered"}}}},
		{"spec": tree{"suspend": true}},
		{"metadata": tree{"labels": tree{prefix + "set-name": nil}}},
	}))
}

func (s *setScenario) awaitInvariants(ctx context.Context) error {
	return framework.Poll(func() error {
		if err := errors.Join(s.checkSet(ctx), s.checkLabelledInstances(ctx)); err != nil {
			return err
		}
		return s.checkInvariants(ctx)
	})
}

func (s *setScenario) checkSet(ctx context.Context) error {
	if s.ended {
		return gone(ctx, s.set)
	}
	live := &v2alpha1.TemplateInstanceSet{}
	if err := framework.Cluster.Client.Get(ctx, client.ObjectKeyFromObject(s.set.stub()), live); err != nil {
		return err
	}
	status, n := live.Status, int32(len(s.instances))
	if status.ObservedGeneration != live.Generation || len(status.Failures) > 0 || status.PruneBase != 0 ||
		status.Instances == nil || *status.Instances != (v2alpha1.SetCounts{Total: n, Updated: n, Ready: n, Healthy: n}) ||
		!meta.IsStatusConditionTrue(status.Conditions, "Ready") || meta.IsStatusConditionTrue(status.Conditions, "RolledOut") != s.template.staged {
		return fmt.Errorf("%s, of generation %d with %d instances, says: %s", s.set, live.Generation, n, object.Encode(status))
	}
	return nil
}

// checkLabelledInstances wants the set's labels on each of its instances, and the lookalike as it was made.
func (s *setScenario) checkLabelledInstances(ctx context.Context) error {
	labelled := &v2alpha1.TemplateInstanceList{}
	if err := framework.Cluster.Client.List(ctx, labelled, s.labels()); err != nil {
		return err
	}
	untouched := slices.ContainsFunc(labelled.Items, func(live v2alpha1.TemplateInstance) bool {
		return live.UID == s.lookalike.UID && live.Generation == s.lookalike.Generation
	})
	if !untouched {
		return errors.New("the instance that only has the set's labels was touched")
	}
	if got := len(labelled.Items) - 1; got != len(s.instances) {
		return fmt.Errorf("%d instances have the set's labels, not %d", got, len(s.instances))
	}
	return nil
}
