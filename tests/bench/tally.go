package main

import (
	"context"
	"errors"
	"sync"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/controlplane"
)

// standing is what the benchmark waits for instances to reach.
type standing struct {
	template string
	phase    v2alpha1.TemplateInstancePhase
	// generation is the Template's, and 0 unless the instance is Ready.
	generation int64
}

// tally counts the instances by standing, from a watch.
type tally struct {
	mu     sync.Mutex
	counts map[standing]int
}

func newTally(ctx context.Context, cp *controlplane.ControlPlane) (*tally, error) {
	informers, err := cache.New(cp.Admin, cache.Options{Scheme: cp.Client.Scheme(), DefaultTransform: cache.TransformStripManagedFields()})
	if err != nil {
		return nil, err
	}
	informer, err := informers.GetInformer(ctx, &v2alpha1.TemplateInstance{})
	if err != nil {
		return nil, err
	}
	t := &tally{counts: map[standing]int{}}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(added any) { t.move(nil, added) },
		UpdateFunc: t.move,
		DeleteFunc: func(gone any) {
			if tombstone, ok := gone.(toolscache.DeletedFinalStateUnknown); ok {
				gone = tombstone.Obj
			}
			t.move(gone, nil)
		},
	})
	go func() { _ = informers.Start(ctx) }() // It fails only if it is started twice.
	if err == nil && !informers.WaitForCacheSync(ctx) {
		err = errors.New("the watch on instances did not start")
	}
	return t, err
}

func (t *tally) move(from, to any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if instance, ok := from.(*v2alpha1.TemplateInstance); ok {
		t.counts[standingOf(instance)]--
	}
	if instance, ok := to.(*v2alpha1.TemplateInstance); ok {
		t.counts[standingOf(instance)]++
	}
}

func standingOf(instance *v2alpha1.TemplateInstance) standing {
	s := standing{template: instance.Spec.TemplateRef.Name, phase: instance.Status.Phase}
	if ref := instance.Status.ResolvedTemplateRef; ref != nil && s.phase == v2alpha1.InstancePhaseReady {
		s.generation = ref.Generation
	}
	return s
}

func (t *tally) count(matches func(standing) bool) (n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for s, count := range t.counts {
		if matches(s) {
			n += count
		}
	}
	return n
}

// awaitReady waits until at least n instances are Ready on a generation of a Template.
func (r *rig) awaitReady(ctx context.Context, template string, generation int64, n int) error {
	want := standing{template, v2alpha1.InstancePhaseReady, generation}
	return r.await(ctx, "the instances of "+template, func() bool {
		return r.tally.count(func(s standing) bool { return s == want }) >= n
	})
}

// awaitNone waits until a Template has no instances.
func (r *rig) awaitNone(ctx context.Context, template string) error {
	return r.await(ctx, "the instances of "+template+" to go", func() bool {
		return r.tally.count(func(s standing) bool { return s.template == template }) == 0
	})
}
