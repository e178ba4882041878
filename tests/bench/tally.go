package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

// standing is what the benchmark waits for instances to reach.
type standing struct {
	template string
	phase    v2alpha1.TemplateInstancePhase
	// generation is the Template's, and 0 unless the instance is Ready.
	generation int64
}

// tally counts the instances by standing. Its watch reads only the few fields that it needs, since it
// shares the processors with what is measured.
type tally struct {
	mu     sync.Mutex
	counts map[standing]int
	err    error
}

type instanceEvent struct {
	Type   watch.EventType
	Object struct {
		Metadata struct {
			UID             types.UID
			ResourceVersion string
		}
		Spec   struct{ TemplateRef struct{ Name string } }
		Status struct {
			Phase               v2alpha1.TemplateInstancePhase
			ResolvedTemplateRef struct{ Generation int64 }
		}
	}
}

func newTally(ctx context.Context, server rest.Interface) *tally {
	t := &tally{counts: map[standing]int{}}
	go func() {
		err := t.follow(ctx, server)
		t.mu.Lock()
		defer t.mu.Unlock()
		t.err = fmt.Errorf("watching the instances: %w", err)
	}()
	return t
}

func (t *tally) follow(ctx context.Context, server rest.Interface) error {
	standings := map[types.UID]standing{}
	for version := "0"; ; {
		stream, err := server.Get().AbsPath("apis", v2alpha1.GroupVersion.String(), "templateinstances").
			Param("watch", "true").Param("resourceVersion", version).Stream(ctx)
		if err != nil {
			return err
		}
		for events := json.NewDecoder(stream); ; {
			var event instanceEvent
			if err = events.Decode(&event); err != nil {
				break
			}
			if event.Type == watch.Error {
				err = errors.New("the watch fell too far behind")
				break
			}
			version = event.Object.Metadata.ResourceVersion
			t.take(&event, standings)
		}
		// The server ends a watch after a while, or when its reader falls behind.
		if stream.Close(); !errors.Is(err, io.EOF) {
			return err
		}
	}
}

func (t *tally) take(event *instanceEvent, standings map[types.UID]standing) {
	t.mu.Lock()
	defer t.mu.Unlock()
	uid, status := event.Object.Metadata.UID, event.Object.Status
	if last, known := standings[uid]; known {
		t.counts[last]--
		delete(standings, uid)
	}
	if event.Type != watch.Deleted {
		next := standing{template: event.Object.Spec.TemplateRef.Name, phase: status.Phase}
		if next.phase == v2alpha1.InstancePhaseReady {
			next.generation = status.ResolvedTemplateRef.Generation
		}
		standings[uid] = next
		t.counts[next]++
	}
}

func (t *tally) failure() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.err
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
