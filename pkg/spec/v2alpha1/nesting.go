package v2alpha1

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
)

const (
	// MaxDepth is how many levels of instances there may be below one that no instance renders.
	MaxDepth = 8
	// maxWidth bounds one level of a Template's instances of itself. Depth alone would allow a hundred million
	// for a Template that renders ten.
	maxWidth = 50
)

// Ancestor is an instance that renders instances.
type Ancestor struct {
	Instance, Template types.NamespacedName
	// Children counts the instances that it renders.
	Children int
}

// CheckNesting returns a *Failure if an instance of a Template may not have its children. It takes the Template of
// each child, and the instance's ancestors with the nearest first.
func CheckNesting(template types.NamespacedName, children []types.NamespacedName, ancestors []Ancestor) error {
	if len(ancestors) >= MaxDepth {
		return tooNested(template, fmt.Sprintf("it is %d levels below TemplateInstance %s, and instances may be nested only %[1]d deep",
			MaxDepth, ancestors[MaxDepth-1].Instance))
	}
	width := len(children)
	for _, ancestor := range ancestors {
		width = min(width*ancestor.Children, maxWidth+1)
		if width > maxWidth && slices.Contains(children, ancestor.Template) {
			return tooNested(template, fmt.Sprintf("Template %s leads to instances of itself, and the next level below TemplateInstance %s "+
				"would have more than the limit of %d instances", ancestor.Template, ancestor.Instance, maxWidth))
		}
	}
	return nil
}

// TemplateOf returns the Template that a rendered instance or set names.
func TemplateOf(child *unstructured.Unstructured) types.NamespacedName {
	instance := v2alpha1.TemplateInstance{}
	instance.Namespace = child.GetNamespace()
	// The server refuses a reference of another shape.
	instance.Spec.TemplateRef.Namespace, _, _ = unstructured.NestedString(child.Object, "spec", "templateRef", "namespace")
	instance.Spec.TemplateRef.Name, _, _ = unstructured.NestedString(child.Object, "spec", "templateRef", "name")
	return instance.TemplateKey()
}

func tooNested(template types.NamespacedName, cause string) error {
	return &Failure{Condition: v2alpha1.ConditionRendered, Reason: v2alpha1.ReasonNestingLimitExceeded, RetryAfter: await.LastRetry,
		Err: fmt.Errorf("the instance renders further instances, but %s; have Template %s stop rendering instances sooner", cause, template)}
}
