package admission

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/templateoperator/template-operator/pkg/apply/drift"
)

// HandleScale reviews a write to the scale subresource as a change to the object's replicas. It sees
// everybody's objects, so it allows whatever it cannot check.
func (s *Strict) HandleScale(ctx context.Context, request admission.Request) admission.Response {
	var before, after autoscalingv1.Scale
	if err := errors.Join(json.Unmarshal(request.OldObject.Raw, &before), json.Unmarshal(request.Object.Raw, &after)); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if before.Spec.Replicas == after.Spec.Replicas {
		return admission.Allowed("")
	}
	resource := schema.GroupVersionResource(request.Resource)
	scaled, err := s.Dynamic.Resource(resource).Namespace(request.Namespace).Get(ctx, request.Name, metav1.GetOptions{})
	var protected *protection
	if err == nil {
		protected, err = s.protectionOf(ctx, scaled, request.UserInfo.Username)
	}
	if err != nil {
		log.FromContext(ctx).Error(err, "Allowing a scale that could not be checked")
	}
	if protected == nil {
		return admission.Allowed("")
	}
	path := s.replicasPath(ctx, resource)
	if protected.ignore.Covers(path...) {
		return admission.Allowed("")
	}
	return protected.reviewChange([]string{drift.Path(path...).String()})
}

// replicasPath asks a custom resource's definition. Built-in kinds have none, and all use spec.replicas.
func (s *Strict) replicasPath(ctx context.Context, resource schema.GroupVersionResource) []string {
	if crd, err := s.Dynamic.Resource(crdResource).Get(ctx, resource.GroupResource().String(), metav1.GetOptions{}); err == nil {
		versions, _, _ := unstructured.NestedSlice(crd.Object, "spec", "versions")
		for _, item := range versions {
			version, _ := item.(map[string]any)
			path, found, _ := unstructured.NestedString(version, "subresources", "scale", "specReplicasPath")
			if found && version["name"] == resource.Version {
				return strings.Split(strings.TrimPrefix(path, "."), ".")
			}
		}
	}
	return []string{"spec", "replicas"}
}
