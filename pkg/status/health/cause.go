package health

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// This file finds in an object's status why it does not work. It leaves out what changes with each replica or each
// retry, since every new text costs a status write.

var (
	routeKind = schema.GroupKind{Group: "route.openshift.io", Kind: "Route"}

	// causeOfKind holds the kinds whose cause is not in their conditions alone.
	causeOfKind = map[schema.GroupKind]func(*unstructured.Unstructured) string{
		podKind:                         podCause,
		{Kind: "PersistentVolumeClaim"}: claimCause,
	}

	// A condition tells of trouble if its type is one of the first kind and it is True, or of the second and it is not.
	badIfTrue  = regexp.MustCompile(`(Failure|Failed|Error|Degraded|Stalled|Suspended)$`)
	badIfFalse = []string{"Synced", "Ready"}

	// These beginnings name the pod or the attempt, and go on with the cause.
	refusedPod  = regexp.MustCompile(`^pods "[^"]*" is forbidden: `)
	pullBackOff = regexp.MustCompile(`^Back-off pulling image "[^"]*"(: ErrImagePull: )?`)
)

// withCause adds to the verdict on an object the cause that its status gives.
func withCause(verdict string, u *unstructured.Unstructured) string {
	if observed, ok := observedGeneration(u); ok && observed != u.GetGeneration() {
		return verdict
	}
	cause := conditionCause(u, verdict)
	if find := causeOfKind[u.GroupVersionKind().GroupKind()]; find != nil {
		cause = find(u)
	}
	if cause == "" {
		return verdict
	}
	return verdict + " (" + cause + ")"
}

// conditionCause quotes the first condition that tells of trouble, and says more than the verdict does.
func conditionCause(u *unstructured.Unstructured, verdict string) string {
	conditions := slices.DeleteFunc(conditionsOf(u.Object["status"], u.GetGeneration()), func(c condition) bool {
		return c.stale || strings.Contains(verdict, cmp.Or(c.message, c.reason))
	})
	for _, c := range conditions {
		if c.status == "True" && badIfTrue.MatchString(c.name) {
			return c.name + ": " + refusedPod.ReplaceAllString(cmp.Or(c.message, c.reason), "")
		}
	}
	for _, name := range badIfFalse {
		if i := slices.IndexFunc(conditions, func(c condition) bool { return c.name == name && c.status != "True" }); i >= 0 {
			return "not " + name + ": " + cmp.Or(conditions[i].message, conditions[i].reason)
		}
	}
	return ""
}

func podCause(u *unstructured.Unstructured) string {
	var pod corev1.Pod
	if runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &pod) != nil {
		return ""
	}
	if pod.Status.Reason != "" {
		return joinTexts(pod.Status.Reason, pod.Status.Message)
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if cause := containerCause(container); cause != "" {
			return "container " + container.Name + " " + cause
		}
	}
	if scheduled := conditionOf(u, string(corev1.PodScheduled)); scheduled.status == "False" {
		return joinTexts(scheduled.reason, scheduled.message)
	}
	return ""
}

func containerCause(container corev1.ContainerStatus) string {
	waiting, ended := container.State.Waiting, cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated)
	switch {
	case container.Ready:
	case waiting != nil && (waiting.Reason == "ErrImagePull" || waiting.Reason == "ImagePullBackOff"):
		return joinTexts("cannot pull "+container.Image, pullBackOff.ReplaceAllString(waiting.Message, ""))
	case waiting != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing", "CrashLoopBackOff"}, waiting.Reason):
		return joinTexts("cannot start", waiting.Reason, waiting.Message)
	case ended != nil && ended.ExitCode != 0:
		// Its termination message may be the end of its log, which not every reader of the instance may see.
		return joinTexts(fmt.Sprintf("exited with code %d", ended.ExitCode), ended.Reason)
	}
	return ""
}

// claimCause says what a claim waits for. Why that does not come is only in its Events.
func claimCause(u *unstructured.Unstructured) string {
	volume, _, _ := unstructured.NestedString(u.Object, "spec", "volumeName")
	class, _, _ := unstructured.NestedString(u.Object, "spec", "storageClassName")
	switch {
	case volume != "":
		return "it needs PersistentVolume " + volume
	case class != "":
		return "it has no volume of StorageClass " + class + " yet"
	}
	return "it names no StorageClass, and no volume is bound to it yet"
}

// routeRefusal says which router has refused an OpenShift Route and why, or is empty.
func routeRefusal(u *unstructured.Unstructured) string {
	wanted, _, _ := unstructured.NestedString(u.Object, "spec", "host")
	value, _, _ := unstructured.NestedFieldNoCopy(u.Object, "status", "ingress")
	routers, _ := value.([]any)
	for _, item := range routers {
		router, _ := item.(map[string]any)
		name, _ := router["routerName"].(string)
		if host, _ := router["host"].(string); host != "" && wanted != "" && host != wanted {
			// A Route has no observedGeneration. This answer is about the host that it had before.
			continue
		}
		for _, c := range conditionsOf(router, 0) {
			if c.name == "Admitted" && c.status == "False" {
				return joinTexts(strings.TrimSpace("was refused by its router "+name), c.reason, c.message)
			}
		}
	}
	return ""
}

func joinTexts(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), ": ")
}
