package v1alpha1

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	v1spec "github.com/templateoperator/template-operator/pkg/spec/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/status/mask"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// The longest texts in status.
const (
	maxMessage       = 8 << 10
	maxMappingReason = 512
)

// outcome is what an instance reports of one placement.
type outcome struct {
	status              v1alpha1.DeploymentStatus
	reason, message     string
	secrets, configMaps v1alpha1.MappingStates
	receipt             string
}

// conclude completes the outcome. A failure without a reason is a wait, which has no status yet.
func (s *scope) conclude(ctx context.Context, failure *v1spec.Error) {
	last, o := s.outcome, &s.outcome
	o.status, o.reason, o.message, o.receipt = v1alpha1.Deployed, "", "", s.state.receipt.String()
	if failure != nil {
		o.status, o.reason, o.message = v1alpha1.Failed, failure.Reason, s.forStatus(failure.Error(), maxMessage)
	}
	if failure != nil && failure.Reason == "" {
		o.status = ""
		log.FromContext(ctx).V(1).Info("Waiting", "waitingFor", o.message)
	}
	// A fleet's status keeps no reason, so after a restart only the status can be compared.
	if o.status != last.status || (o.reason != last.reason && last.reason != "") {
		log.FromContext(ctx).Info("State changed", "status", o.status, "reason", o.reason, "message", o.message)
	}
}

// forStatus masks a text, and cuts it to fit.
func (s *scope) forStatus(text string, limit int) string {
	return messages.Cut(mask.Apply(text, s.secrets), limit)
}

// describeCopies puts each mapping's state in the outcome.
func (s *scope) describeCopies(copies []*engine.CopyResult) {
	s.outcome.secrets, s.outcome.configMaps = nil, nil
	for _, c := range copies {
		state := v1alpha1.MappingState{Status: v1alpha1.Deployed}
		if err := c.Err(); err != nil {
			state = v1alpha1.MappingState{Status: v1alpha1.Failed, Reason: s.forStatus(err.Error(), maxMappingReason)}
		} else if waiting := c.Waiting(); waiting != "" {
			state = v1alpha1.MappingState{Reason: s.forStatus(waiting, maxMappingReason)}
		}
		states := &s.outcome.configMaps
		if c.Source.GroupKind() == object.Secret {
			states = &s.outcome.secrets
		}
		if *states == nil {
			*states = v1alpha1.MappingStates{}
		}
		(*states)[c.Source.Namespace+"/"+c.Source.Name] = state
	}
}
