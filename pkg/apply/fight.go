package apply

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/apply/drift"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

const (
	// A repair that lasts for settleTime ends a fight.
	settleTime = 5 * time.Second
	// freeRepairs in a row are made at once. After those, each waits twice as long as the last.
	freeRepairs = 5
	firstPause  = time.Second
	longPause   = time.Minute
)

// Fight is a run of repairs to one object, none of which lasted. A nil Fight is an object that was not repaired.
type Fight struct {
	repairs    int
	lastRepair time.Time
	// undone means that the last repair was undone within settleTime.
	undone   bool
	paths    []string
	managers []string
}

func (f *Fight) noteDrift() {
	if f != nil && time.Since(f.lastRepair) < settleTime {
		f.undone = true
	}
}

// pause is how long after the last repair the next one must wait.
func (f *Fight) pause() time.Duration {
	if !f.undone || f.repairs < freeRepairs {
		return 0
	}
	return min(firstPause<<min(f.repairs-freeRepairs, 10), longPause)
}

// ongoing ends by itself, since the other writer may also give up by putting our value back.
func (f *Fight) ongoing() bool {
	return f != nil && (f.pause() > 0 || f.repairs > freeRepairs) && time.Since(f.lastRepair) < f.pause()+settleTime
}

// delaysRepair reports whether the next repair must wait.
func (f *Fight) delaysRepair() bool { return f != nil && time.Since(f.lastRepair) < f.pause() }

// Next returns how long it is until the next repair or, if none is needed, until the fight is over.
func (f *Fight) Next() time.Duration {
	if f.delaysRepair() {
		return time.Until(f.lastRepair.Add(f.pause()))
	}
	return time.Until(f.lastRepair.Add(f.pause() + settleTime))
}

// String says who keeps changing what.
func (f *Fight) String() string {
	who := "another writer"
	if len(f.managers) > 0 {
		who = "field manager " + strings.Join(f.managers, ", ")
	}
	if len(f.paths) == 0 {
		return who + " keeps deleting it"
	}
	return fmt.Sprintf("%s keeps changing %s", who, strings.Join(f.paths[:min(len(f.paths), 5)], ", "))
}

// readForFight reads an object with every manager's fields, but only when a fight is about to be reported.
func (a *Applier) readForFight(ctx context.Context, o *Object, f *Fight) *unstructured.Unstructured {
	if o.action != repair || o.live == nil || f == nil || !f.undone || f.repairs < freeRepairs-1 {
		return nil
	}
	u, err := a.Client.Resource(o.Kind.Resource).Namespace(o.ID.Namespace).Get(ctx, o.ID.Name, metav1.GetOptions{})
	if err != nil {
		return o.live.Decode()
	}
	return u
}

// repaired counts one more repair, which turned before into after.
func (f *Fight) repaired(before, after *unstructured.Unstructured) *Fight {
	next := &Fight{repairs: 1, lastRepair: time.Now()}
	if f == nil || !f.undone || time.Since(f.lastRepair) > f.pause()+longPause {
		return next
	}
	next.repairs = f.repairs + 1
	if before == nil {
		return next
	}
	// The other writers are those from whom our forced apply took fields.
	managers := after.GetManagedFields()
	for _, entry := range before.GetManagedFields() {
		kept := slices.ContainsFunc(managers, func(m metav1.ManagedFieldsEntry) bool { return reflect.DeepEqual(m, entry) })
		if !kept && entry.Manager != object.FieldManager && entry.Subresource != "status" && !slices.Contains(next.managers, entry.Manager) {
			next.managers = append(next.managers, entry.Manager)
		}
	}
	next.paths = drift.Changed(before.Object, after.Object, drift.Bookkeeping)
	if len(next.paths) == 0 {
		next.paths, next.managers = f.paths, f.managers
	}
	return next
}
