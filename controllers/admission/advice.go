package admission

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/spec"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
)

// This file warns the author of an instance whose spec may be valid, and yet will not do what they meant.

// suggest is for an instance whose Template is missing, or does not serve it.
func (a *Authors) suggest(ctx context.Context, instance *v2alpha1.TemplateInstance) error {
	if suggestion := spec.SuggestNamesakes(ctx, a.Cache, instance); suggestion != "" {
		return errors.New(suggestion)
	}
	return nil
}

// advise warns of an edit that will have no effect. The Template is as of the version that the instance asks for.
func (a *Authors) advise(request admission.Request, instance *v2alpha1.TemplateInstance, template *v2alpha1.Template, namespace *corev1.Namespace) error {
	switch {
	case instance.Spec.Suspend && !instance.Suspended(template):
		return fmt.Errorf("spec.suspend has no effect: the Template %s has sync.mode strict, so changes and repairs go on; "+
			"only its publisher can change that", instance.TemplateKey())
	case isFrozen(instance, template) && a.asksForChange(request, instance, template, namespace):
		return fmt.Errorf("this edit has no effect on the instance's objects: the Template %s has sync.mode off, so they were applied once "+
			"and are now left alone; its publisher can set sync.mode to revert", instance.TemplateKey())
	}
	return nil
}

// isFrozen goes by the stored status, which the server has put on the instance. A new instance has none.
func isFrozen(instance *v2alpha1.TemplateInstance, template *v2alpha1.Template) bool {
	return template.Spec.SyncMode() == v2alpha1.SyncModeOff && instance.Status.FirstAppliedAt != nil
}

// asksForChange reports whether an edit is meant to reach the instance's objects. Suspending is not, and neither is a
// return to the parameters that were applied.
func (a *Authors) asksForChange(request admission.Request, instance *v2alpha1.TemplateInstance, template *v2alpha1.Template, namespace *corev1.Namespace) bool {
	before := &v2alpha1.TemplateInstance{}
	if json.Unmarshal(request.OldObject.Raw, before) != nil {
		return false
	}
	before.Spec.Suspend = instance.Spec.Suspend
	if before.TemplateKey() == instance.TemplateKey() && before.Spec.TemplateRef.Version == instance.Spec.TemplateRef.Version {
		// The same Template may be named with its namespace or without.
		before.Spec.TemplateRef = instance.Spec.TemplateRef
	}
	if v2spec.InputsDigest(a.Sets.Key, template, instance, namespace, v2spec.NamespaceReads(template, instance, nil)) == instance.Status.InputsDigest {
		before.Spec.TemplateRef, before.Spec.Parameters = instance.Spec.TemplateRef, instance.Spec.Parameters
	}
	return !equality.Semantic.DeepEqual(before.Spec, instance.Spec)
}
