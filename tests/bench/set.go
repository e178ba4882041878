package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// newcomers is how many namespaces join a set that is complete, one at a time.
const newcomers = 20

const baseline = `apiVersion: templates.v2.stakater.com/v2alpha1
kind: TemplateInstanceSet
metadata: {name: baseline}
spec:
  templateRef: {name: baseline}
  namespaceSelector: {matchLabels: {tenant: "true"}}
  parameters: [{name: size, value: small}]
  overrides: [{namespaces: [tenant-0], parameters: [{name: size, value: large}]}]
  prune: {maxPercent: 10}
`

// baselineSet has one set put a strict Template, of one ConfigMap, in each of many namespaces.
type baselineSet struct {
	*rig
	live v2alpha1.TemplateInstanceSet
}

// setOf takes the rollout of the set's Template, or nil.
func setOf(rollout *v2alpha1.RolloutSpec) scenario {
	return func(ctx context.Context, r *rig) error {
		spec := configMap("{{ .parameters.size }}")
		spec.Parameters = []v2alpha1.TemplateParameterDefinition{{Name: "size"}}
		spec.Sync, spec.InstantiableBy, spec.Rollout = &v2alpha1.SyncConfig{Mode: v2alpha1.SyncModeStrict}, v2alpha1.InstantiableBySets, rollout
		if err := errors.Join(each(ctx, r.namespaces, func(i int) error { return r.createTenant(ctx, i) }), r.publish(ctx, "baseline", spec)); err != nil {
			return err
		}
		s := &baselineSet{rig: r}
		return inOrder(ctx, s.create, s.grow, s.restart)
	}
}

// awaitCounted waits until the set and its Template both count n instances as Ready. The Template's count comes
// seconds after the manager has fallen quiet, and is part of the cost.
func (s *baselineSet) awaitCounted(ctx context.Context, n int) error {
	if err := s.awaitReady(ctx, "baseline", 1, n); err != nil {
		return err
	}
	key := types.NamespacedName{Namespace: platform, Name: "baseline"}
	return wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, waitTimeout, true, func(ctx context.Context) (bool, error) {
		template := &v2alpha1.Template{}
		err := errors.Join(s.Client.Get(ctx, key, template), s.Client.Get(ctx, key, &s.live), s.manager.Err())
		ofSet, ofTemplate := s.live.Status.Instances, template.Status.Instances
		return ofSet != nil && int(ofSet.Ready) == n && ofTemplate != nil && int(ofTemplate.Ready) == n, err
	})
}

func (s *baselineSet) create(ctx context.Context) error {
	c, err := s.measure(ctx, func() error {
		if err := s.apply(ctx, platform, baseline); err != nil {
			return err
		}
		return s.awaitCounted(ctx, s.namespaces)
	})
	if err != nil {
		return err
	}
	row("Namespaces", "%d", s.namespaces)
	row("All instances", "%.1f s, %.1f s of CPU, %.2f requests each", c.elapsed.Seconds(), c.cpu.Seconds(), float64(c.requests)/float64(s.namespaces))
	row("Memory: peak", "%s", c.peak)
	row("The set's status", "%d bytes", len(object.Encode(s.live.Status)))
	return nil
}

// grow lets the manager come to rest after each new namespace, so that no two share a reconcile.
func (s *baselineSet) grow(ctx context.Context) error {
	var requests []int
	var cpu []time.Duration
	var total time.Duration
	for i := s.namespaces; i < s.namespaces+newcomers; i++ {
		c, err := s.measureNow(ctx, func() error {
			if err := s.createTenant(ctx, i); err != nil {
				return err
			}
			return s.awaitCounted(ctx, i+1)
		})
		if err != nil {
			return err
		}
		requests, cpu, total = append(requests, c.requests), append(cpu, c.cpu), total+c.cpu
	}
	slices.Sort(requests)
	slices.Sort(cpu)
	row("One new namespace: requests", "median %d, at most %d", requests[newcomers/2], slices.Max(requests))
	row("One new namespace: CPU", "mean %s, median %s, at most %s", total/newcomers, cpu[newcomers/2], slices.Max(cpu))
	return nil
}

func (s *baselineSet) restart(ctx context.Context) error {
	c, err := s.measure(ctx, func() error { return s.restartManager(ctx) })
	if err != nil {
		return err
	}
	memory, err := s.memory()
	row("Restart", "%d requests, of which %d are writes; %.1f s of CPU", c.requests, c.writes, c.cpu.Seconds())
	row("Memory: after a restart", "%s", memory)
	return err
}

// createTenant makes a namespace that the set and the fan-out select.
func (r *rig) createTenant(ctx context.Context, i int) error {
	return r.createNamespace(ctx, fmt.Sprintf("tenant-%d", i), map[string]string{"tenant": "true"})
}
