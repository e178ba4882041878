package instance

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// This file lets a typed object stand for its instance: among other instances' objects, and in messages.

// instanceOf returns the instance that an object is, or stands in front of. It returns false for any other object.
func instanceOf(id object.ID, published typedkind.Published) (types.NamespacedName, bool) {
	switch {
	case isInstance(id):
		return types.NamespacedName{Namespace: id.Namespace, Name: id.Name}, true
	case published.Has(id.GroupKind()):
		return types.NamespacedName{Namespace: id.Namespace, Name: typedkind.InstanceName(id.Kind, id.Name)}, true
	}
	return types.NamespacedName{}, false
}

// renderedAs returns the object that a parent would render to have this instance.
func renderedAs(instance *v2alpha1.TemplateInstance) object.ID {
	if mark := typedkind.MarkOf(instance); mark != nil {
		return object.ID{Group: mark.GroupVersionKind().Group, Kind: mark.Kind, Namespace: instance.Namespace, Name: mark.Name}
	}
	return object.ID{Group: v2alpha1.GroupVersion.Group, Kind: "TemplateInstance", Namespace: instance.Namespace, Name: instance.Name}
}

// markedParent returns the instance that has rendered this one or its typed object if the marks are to be believed, or
// the zero name.
func markedParent(instance *v2alpha1.TemplateInstance) types.NamespacedName {
	return inventory.MarkedOwner(new(typedkind.Subject(instance)))
}

// redirections holds, for each reason whose message has its reader change the instance, how to do that to a typed object.
var redirections = map[string]string{
	v2alpha1.ReasonHookFailed:             annotationsGoOn,
	v2alpha1.ReasonGeneratedValueConflict: annotationsGoOn,
	v2alpha1.ReasonInvalidParameter:       parametersGoIn,
	v2alpha1.ReasonOverrideNotAllowed:     parametersGoIn,
	v2alpha1.ReasonServiceAccountRequired: "%s cannot name one, so ask the Template's publisher to remove spec.applyAs",
	v2alpha1.ReasonSuspended:              "on %s, that is spec.instance.suspend",
	v2alpha1.ReasonDependencyCycle:        "on %s, that is spec.instance.dependsOn",
	v2alpha1.ReasonVersionNotFound:        versionGoesIn,
	v2alpha1.ReasonVersionRetired:         versionGoesIn,
}

const (
	annotationsGoOn = "put the instance's annotations on %s, which passes them on"
	parametersGoIn  = "on %s, each parameter is a field of spec"
	versionGoesIn   = "on %s, that is spec.instance.version"
)

// redirection returns what ends a message of this reason. It is empty unless the instance has a typed object.
func (s *scope) redirection(reason string) string {
	if format := redirections[reason]; format != "" && s.typed != nil {
		return "; " + fmt.Sprintf(format, s.typed)
	}
	return ""
}

// redirectFailure adds the redirection to an outcome that is a failure.
func (s *scope) redirectFailure(outcome error) {
	if failure, failed := errors.AsType[*v2spec.Failure](outcome); failed && s.typed != nil {
		failure.Err = fmt.Errorf("%w%s", failure.Err, s.redirection(failure.Reason))
	}
}

// editable returns what users edit for this instance: a word for it, and its resource and name as kubectl takes them.
func (s *scope) editable() (noun, argument string) {
	if s.typed == nil {
		return "instance", "ti " + s.instance.Name
	}
	return s.typed.Kind, s.typed.Resource().GroupResource().String() + " " + s.typed.Name
}
