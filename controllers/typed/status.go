package typed

import (
	"bytes"
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/metrics"
	"github.com/templateoperator/template-operator/pkg/status"
	"github.com/templateoperator/template-operator/pkg/typedkind"
	"github.com/templateoperator/template-operator/pkg/typedkind/definition"
)

// reserved holds the keys of a typed object's status that no Template declares.
type reserved struct {
	ObservedGeneration int64                        `json:"observedGeneration"`
	Conditions         []metav1.Condition           `json:"conditions,omitempty"`
	Outputs            map[string]map[string]string `json:"outputs,omitempty"`
}

var errStatusPruned = errors.New("the server did not store all of the status, as it does just after the CRD has gained a field")

// showInstance gives the object its instance's status, once that describes this generation of the object.
func (s *scope) showInstance(ctx context.Context, upToDate bool) error {
	if !upToDate || s.instance.Status.ObservedGeneration != s.instance.Generation {
		return s.showWaiting(ctx)
	}
	source := &s.instance.Status
	declared := map[string]any{}
	if source.Fields != nil {
		if err := json.Unmarshal(source.Fields.Raw, &declared); err != nil {
			return err
		}
	}
	next := reserved{ObservedGeneration: s.live.Generation, Conditions: slices.Clone(source.Conditions), Outputs: source.Outputs}
	for i := range next.Conditions {
		next.Conditions[i].ObservedGeneration = s.live.Generation
	}
	return s.writeStatus(ctx, definition.FitStatus(s.kind.crd, declared), next)
}

// showWaiting withdraws what the status says of this generation, unless all that is out of date is the labels or
// annotations. A status of an earlier generation shows by itself that it is behind, and so costs no write.
func (s *scope) showWaiting(ctx context.Context) error {
	stored, known := s.storedStatus()
	if known.ObservedGeneration != s.live.Generation || s.instanceHasSeenSpec() {
		return nil
	}
	return s.showOnly(ctx, stored, known, metav1.ConditionUnknown, v2alpha1.ReasonWaiting, "the object's TemplateInstance has not been reconciled yet")
}

func (s *scope) instanceHasSeenSpec() bool {
	if s.instance == nil || s.instance.Status.ObservedGeneration != s.instance.Generation {
		return false
	}
	mark := typedkind.MarkOf(s.instance)
	return mark.Covers(s.instance) && mark.UID == s.live.UID && mark.Generation == s.live.Generation
}

func (s *scope) showFailure(ctx context.Context, failed *failure) error {
	ready := metav1.ConditionFalse
	if failed.reason == v2alpha1.ReasonWaiting {
		ready = metav1.ConditionUnknown
	} else {
		metrics.Failed(objectControllerName, failed.reason)
	}
	stored, known := s.storedStatus()
	return s.showOnly(ctx, stored, known, ready, failed.reason, failed.Error())
}

// showOnly replaces the instance's conditions with the object's own. Outputs and declared fields keep their last values.
func (s *scope) showOnly(ctx context.Context, stored map[string]any, next reserved, ready metav1.ConditionStatus, reason, message string) error {
	before := next.Conditions
	next.ObservedGeneration, next.Conditions = s.live.Generation, nil
	conditions := status.Conditions{List: &next.Conditions, Generation: s.live.Generation}
	conditions.Set(v2alpha1.ConditionReady, ready, reason, message)
	conditions.Set(v2alpha1.ConditionHealthy, metav1.ConditionUnknown, v2alpha1.ReasonNotReached, "the Ready condition says why")
	conditions.KeepUnchanged(before)
	status.LogChanges(ctx, before, next.Conditions)
	return s.writeStatus(ctx, definition.FitStatus(s.kind.crd, stored), next)
}

// storedStatus returns the object's whole status, and the reserved part of it.
func (s *scope) storedStatus() (map[string]any, reserved) {
	stored, _ := s.live.Decode().Object["status"].(map[string]any)
	var known reserved
	_ = json.Unmarshal(object.Encode(stored), &known) // The CRD's schema has checked it.
	return stored, known
}

// writeStatus adds the reserved keys to the declared fields, and replaces the status if it differs.
func (s *scope) writeStatus(ctx context.Context, declared map[string]any, known reserved) error {
	if err := json.Unmarshal(object.Encode(known), &declared); err != nil {
		return err
	}
	encoded := object.Encode(declared)
	isStored := func() bool { return bytes.Equal(encoded, object.Encode(s.live.Decode().Object["status"])) }
	if isStored() {
		return nil
	}
	patch := status.Patch(s.live.UID, encoded)
	data, _ := patch.Data(nil) // A raw patch only returns its bytes.
	typed, err := s.server.Patch(ctx, s.live.ID.Name, patch.Type(), data, metav1.PatchOptions{FieldManager: object.FieldManager}, "status")
	before := s.live
	if err := s.received(typed, err, "patch", "/status"); err != nil {
		return err
	}
	if !before.SameButStatus(s.live) {
		// The answer has brought somebody's edit along, so the watch takes that edit's event for old news.
		s.recheckAfter = await.FirstRetry
	}
	if !isStored() {
		return errStatusPruned
	}
	return nil
}
