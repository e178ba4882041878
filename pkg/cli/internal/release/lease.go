package release

import (
	"context"
	"fmt"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/utils/ptr"
)

// HeldError reports a manager that is running.
type HeldError struct{ namespace, name, holder string }

func (e *HeldError) Error() string {
	return fmt.Sprintf("a manager (%s) holds the Lease %s/%s, and would put every mark back; stop the operator first. "+
		"The Lease of one that was killed expires within a minute", e.holder, e.namespace, e.name)
}

// CheckLease returns a *HeldError if a manager holds the Lease of this name in a namespace or, for "", in any.
func (c *Cluster) CheckLease(ctx context.Context, namespace, name string) error {
	now, err := c.now(ctx)
	if err != nil {
		return fmt.Errorf("reaching the cluster: %w", err)
	}
	leases, err := c.typed.Coordination.Leases(namespace).List(ctx, metav1.ListOptions{
		FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, name).String(),
	})
	if err != nil {
		return fmt.Errorf("looking for a running manager: %w", err)
	}
	for _, lease := range leases.Items {
		holder, lasts := ptr.Deref(lease.Spec.HolderIdentity, ""), time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second
		if holder != "" && lease.Spec.RenewTime != nil && now.Before(lease.Spec.RenewTime.Add(lasts)) {
			return &HeldError{lease.Namespace, name, holder}
		}
	}
	return nil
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
