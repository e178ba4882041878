package release

import (
	"context"
	"fmt"
	"net/http"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
)

const (
	// maxLeaseDuration is the longest Lease that is waited for. A manager's own lasts a quarter of that.
	maxLeaseDuration  = time.Minute
	leasePollInterval = 250 * time.Millisecond
)

// HeldError reports a Lease that has not expired.
type HeldError struct{ lease heldLease }

func (e *HeldError) Error() string {
	message := fmt.Sprintf("a manager (%s) holds the Lease %s, and would put every mark back; stop the operator first", e.lease.holder, e.lease.key)
	if e.lease.duration > maxLeaseDuration {
		message += fmt.Sprintf(". If it has stopped, delete the Lease, which lasts %s and is too long to wait for", e.lease.duration)
	}
	return message
}

// heldLease is one renewal of a Lease that has not expired.
type heldLease struct {
	key, holder string
	renewed     time.Time
	duration    time.Duration
}

// Leases tells whether a manager is running, by the Leases of one name.
type Leases struct {
	cluster         *Cluster
	namespace, name string
	// seen holds each Lease as Await first found it held, by namespace and name.
	seen map[string]sighting
}

type sighting struct {
	heldLease
	at time.Time
}

// Leases returns the Leases of this name in a namespace or, for "", in any.
func (c *Cluster) Leases(namespace, name string) *Leases {
	return &Leases{cluster: c, namespace: namespace, name: name, seen: map[string]sighting{}}
}

// Check returns a *HeldError if a Lease has not expired. It cannot tell whether the holder is alive.
func (l *Leases) Check(ctx context.Context) error {
	held, err := l.held(ctx)
	if len(held) > 0 {
		return &HeldError{held[0]}
	}
	return err
}

// Await waits until no Lease is held, and returns a *HeldError as soon as one is renewed. It calls waiting once for
// each Lease that it has to wait for.
//
// The holder's clock may be ahead, so a Lease has also expired once it has been seen unchanged for its whole
// duration. A standby judges it the same way.
func (l *Leases) Await(ctx context.Context, waiting func(message string)) error {
	return wait.PollUntilContextCancel(ctx, leasePollInterval, true, func(ctx context.Context) (bool, error) {
		// Only time that passed before the list counts, since a renewal may have come after it.
		now, free := time.Now(), true
		held, err := l.held(ctx)
		if err != nil {
			return false, err
		}
		for _, lease := range held {
			first, seen := l.seen[lease.key]
			renewed := seen && (lease.holder != first.holder || !lease.renewed.Equal(first.renewed))
			if renewed || lease.duration > maxLeaseDuration {
				return false, &HeldError{lease}
			}
			if !seen {
				first = sighting{heldLease: lease, at: time.Now()}
				l.seen[lease.key] = first
				waiting(fmt.Sprintf("Waiting for the Lease %s of %s to expire, which takes at most %s if that manager has stopped.",
					lease.key, lease.holder, lease.duration))
			}
			free = free && now.Sub(first.at) >= lease.duration
		}
		return free, nil
	})
}

func (l *Leases) held(ctx context.Context) ([]heldLease, error) {
	now, err := l.cluster.now(ctx)
	if err != nil {
		return nil, fmt.Errorf("reaching the cluster: %w", err)
	}
	leases, err := l.cluster.typed.Coordination.Leases(l.namespace).List(ctx, metav1.ListOptions{
		FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, l.name).String(),
	})
	if err != nil {
		return nil, fmt.Errorf("looking for a running manager: %w", err)
	}
	var held []heldLease
	for i := range leases.Items {
		if lease := heldLeaseOf(&leases.Items[i]); lease.holder != "" && now.Before(lease.renewed.Add(lease.duration)) {
			held = append(held, lease)
		}
	}
	return held, nil
}

func heldLeaseOf(lease *coordinationv1.Lease) heldLease {
	return heldLease{
		key:      lease.Namespace + "/" + lease.Name,
		holder:   ptr.Deref(lease.Spec.HolderIdentity, ""),
		renewed:  ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime{}).Time,
		duration: time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second,
	}
}

// now asks the API server, since a workstation's clock may be out by more than a Lease lasts.
func (c *Cluster) now(ctx context.Context) (time.Time, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.typed.Discovery.RESTClient().Get().AbsPath("/version").URL().String(), nil)
	if err != nil {
		return time.Time{}, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return time.Time{}, err
	}
	defer response.Body.Close()
	if now, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		return now, nil
	}
	return time.Now(), nil
}
