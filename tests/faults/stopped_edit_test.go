package faults

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/tests/framework"
)

// A round of changes opens with an edit that drops the Secret with the password and does not get through. It is
// reverted once an instance has reported it. The expected objects stay as they were, so the invariants demand the
// same Secret with the same password.

// refusal is in what the server says of refusedObject.
const refusal = "is invalid"

// revertStoppedEdit takes turns between an edit that is blocked and one that is refused.
func (s *scenario) revertStoppedEdit(ctx context.Context) error {
	s.stoppedEdits++
	if !s.template.password {
		return nil
	}
	report := refusal
	s.template.flaw = refusedDrop
	// The prune limit is no part of a revision, so the revert would lift it for an instance that is held on the edit.
	if (s.seed+s.stoppedEdits)%2 == 0 && !s.template.staged {
		s.template.flaw, report = blockedDrop, "PruneBlocked"
	}
	if err := s.publish(ctx); err != nil {
		return err
	}
	unpinned := slices.DeleteFunc(slices.Collect(maps.Keys(s.instances)), func(at id) bool { return s.instances[at].pin != "" })
	if err := awaitReport(ctx, unpinned, report); err != nil {
		return err
	}
	s.template.flaw = ""
	return s.publish(ctx)
}

// revertStoppedEdit has the edit refused, since this API has no prune limit.
func (s *v1alpha1Scenario) revertStoppedEdit(ctx context.Context) error {
	s.template.flaw = refusedDrop
	if err := s.publish(ctx); err != nil {
		return err
	}
	if err := awaitReport(ctx, slices.Collect(maps.Values(s.deployments())), refusal); err != nil {
		return err
	}
	s.template.flaw = ""
	return s.publish(ctx)
}

// awaitReport waits until the status of one of the instances holds a text, if there are any.
func awaitReport(ctx context.Context, instances []id, text string) error {
	return framework.Poll(func() (err error) {
		for _, at := range instances {
			live := at.stub()
			if err := framework.Cluster.Client.Get(ctx, client.ObjectKeyFromObject(live), live); err != nil {
				return err
			}
			status := string(object.Encode(live.Object["status"]))
			if strings.Contains(status, text) {
				return nil
			}
			err = fmt.Errorf("%s does not report %q: %.3000s", at, text, status)
		}
		return err
	})
}
