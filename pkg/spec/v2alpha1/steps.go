package v2alpha1

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
)

// annotationSelectedNode is on a claim once the scheduler has placed its first consumer.
const annotationSelectedNode = "volume.kubernetes.io/selected-node"

var claimKind = schema.GroupKind{Kind: "PersistentVolumeClaim"}

// newJudge returns the judge for one apply, in which the health rules have the cost limit of one instance.
func (r Request) newJudge() func(*object.Live) apply.Verdict {
	healthOf := r.Checked.Health.ForInstance(r.Published.Has)
	return func(live *object.Live) apply.Verdict {
		reason, message := healthOf(live)
		return r.judge(live, reason, message)
	}
}

// judge says whether a live object of this health holds back the steps above its own.
func (r Request) judge(live *object.Live, reason, message string) apply.Verdict {
	switch kind := live.ID.GroupKind(); {
	case reason == v2alpha1.ReasonDegraded:
		// One with a TTL is not created again, and strict mode refuses the deletion.
		if kind == object.Job && apply.FinishedJob(live) == "" && live.Labels.Get(inventory.LabelStrict) == "" {
			message += ", and runs again if it is deleted"
		}
		return apply.Verdict{Failed: true, Message: message}
	case kind == object.Job && !apply.HasEnded(live):
		// A Job is healthy as soon as it runs.
		return apply.Verdict{Message: "is not complete"}
	case reason == v2alpha1.ReasonHealthy:
		return apply.Verdict{}
	case kind == claimKind:
		unused, err := r.awaitsFirstConsumer(live)
		if unused {
			return apply.Verdict{}
		}
		if err != nil && !await.Pending(err) {
			message += fmt.Sprintf(", and its StorageClass cannot be read: %v", err)
		}
	}
	return apply.Verdict{Message: message}
}

// awaitsFirstConsumer reports whether a claim cannot be bound until a pod uses it, which may be in a higher step.
func (r Request) awaitsFirstConsumer(live *object.Live) (bool, error) {
	claim := live.Decode().Object
	phase, _, _ := unstructured.NestedString(claim, "status", "phase")
	className, _, _ := unstructured.NestedString(claim, "spec", "storageClassName")
	volume, _, _ := unstructured.NestedString(claim, "spec", "volumeName")
	if phase != string(corev1.ClaimPending) || className == "" || volume != "" || live.Terminating || live.Annotations.Get(annotationSelectedNode) != "" {
		return false, nil
	}
	class, err := r.Read(watch.Target{Resource: storagev1.SchemeGroupVersion.WithResource("storageclasses"), Name: className})
	return class != nil && class.Decode().Object["volumeBindingMode"] == string(storagev1.VolumeBindingWaitForFirstConsumer), err
}
