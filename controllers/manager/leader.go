package manager

import (
	"time"

	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/leaderelection"

	"github.com/templateoperator/template-operator/pkg/cli/settings"
	"github.com/templateoperator/template-operator/pkg/kube/leader"
)

// A leader starts writes for renewDeadline after each renewal, and a standby waits for leaseDuration. The
// difference is the time that a write has to arrive.
const (
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
)

// newElectedManager returns a manager that takes part in leader election. All of the operator's clients come
// from its configuration, and so write only while it can be sure that it leads.
func newElectedManager(config *rest.Config, options ctrl.Options, namespace string) (ctrl.Manager, error) {
	fence, fenced := leader.NewFence(renewDeadline), rest.CopyConfig(config)
	fenced.Wrap(fence.Wrap)
	options.LeaderElection, options.LeaderElectionReleaseOnCancel = true, true
	options.LeaderElectionID, options.LeaderElectionResourceLockInterface = settings.LeaseName, fence
	options.LeaseDuration, options.RenewDeadline = new(leaseDuration), new(renewDeadline)
	mgr, err := ctrl.NewManager(fenced, options)
	if err != nil {
		return nil, err
	}
	fence.Interface, err = leaderelection.NewResourceLock(rest.CopyConfig(config), mgr, leaderelection.Options{
		LeaderElection: true, LeaderElectionID: settings.LeaseName, LeaderElectionNamespace: namespace, RenewDeadline: renewDeadline,
	})
	if err != nil {
		return nil, err
	}
	return mgr, mgr.Add(fence)
}
