package definition

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/fields"
	"github.com/templateoperator/template-operator/pkg/status/messages"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// groupOwners holds the groups in which, and below which, no Template may publish.
var groupOwners = map[string]string{
	"k8s.io": "Kubernetes", "kubernetes.io": "Kubernetes", "x-k8s.io": "Kubernetes",
	"openshift.io": "OpenShift", "coreos.com": "OpenShift",
	v1alpha1.GroupVersion.Group: "Template Operator", v2alpha1.GroupVersion.Group: "Template Operator",
}

// Check reports every fault that keeps a Template from publishing its kind, each with the path of its field. It takes
// any Template. Without a plan, it goes by the Template's own status fields.
func Check(template *v2alpha1.Template, plan *fields.Plan) error {
	spec := &template.Spec
	if spec.API == nil {
		if spec.InstantiableBy == v2alpha1.InstantiableByKind {
			return messages.Fieldf("spec.instantiableBy", "Kind lets nobody make an instance unless the Template publishes a kind; set spec.api, or choose Anyone or Sets")
		}
		return nil
	}
	errs := []error{checkGroup(spec.API.Group)}
	if spec.AppliesAsAccount() {
		errs = append(errs, messages.Fieldf("spec.api", "cannot be combined with applyAs: %s, since the operator writes the instances of a kind, "+
			"and they name no account; remove one of them", spec.ApplyAs))
	}
	for _, p := range spec.Parameters {
		if !p.DisableOverride && (p.Name == typedkind.InstanceKey || slices.Contains(p.Aliases, typedkind.InstanceKey)) {
			errs = append(errs, messages.Fieldf("spec.parameters["+p.Name+"]", "the name %q is reserved in the spec of a %s, for suspend, version and dependsOn; "+
				"give the parameter or its alias another name", typedkind.InstanceKey, spec.API.Kind))
		}
	}
	declared := declaredFields(spec, plan)
	return errors.Join(slices.Concat(errs, checkStatusPaths(spec.API.Kind, declared), checkColumns(spec, declared))...)
}

// MayPublishIn reports whether a Template may publish a kind in an API group.
func MayPublishIn(group string) bool { return checkGroup(group) == nil }

func checkGroup(group string) error {
	const path, remedy = "spec.api.group", "use a domain that you own, such as platform.example.com"
	if !strings.Contains(group, ".") {
		return messages.Fieldf(path, "%q has no dot; %s", group, remedy)
	}
	for domain, more := group, true; more; _, domain, more = strings.Cut(domain, ".") {
		if owner, taken := groupOwners[domain]; taken {
			return messages.Fieldf(path, "%q belongs to %s; %s", group, owner, remedy)
		}
	}
	return nil
}

func checkStatusPaths(kind string, declared []v2alpha1.StatusField) (errs []error) {
	seen := map[string]bool{}
	for _, field := range declared {
		if key, _, _ := strings.Cut(field.Path, "."); slices.Contains(reserved, key) && !seen[field.Path] {
			seen[field.Path] = true
			errs = append(errs, messages.Fieldf("spec.status.fields["+field.Path+"]", "status.%s of a %s is reserved for the operator; give the field another path", key, kind))
		}
	}
	return errs
}

func checkColumns(spec *v2alpha1.TemplateSpec, declared []v2alpha1.StatusField) (errs []error) {
	// Admission and the commands do not read the ConfigMap, which may declare any field.
	unread := spec.Status != nil && spec.Status.IncludeFrom != nil && len(declared) == len(spec.Status.Fields)
	taken := append(columns(nil, schema{}), column{Name: "Name"}, column{Name: "Namespace"})
	for i, c := range spec.API.Columns {
		path := fmt.Sprintf("spec.api.columns[%d]", i)
		if slices.ContainsFunc(taken, func(other column) bool { return strings.EqualFold(other.Name, c.Name) }) {
			errs = append(errs, messages.Fieldf(path+".name", "kubectl get already shows a column %q; choose another name", strings.ToUpper(c.Name)))
		}
		taken = append(taken, column{Name: c.Name})
		if !unread && !slices.ContainsFunc(declared, func(field v2alpha1.StatusField) bool { return field.Path == c.Field }) {
			errs = append(errs, messages.Fieldf(path+".field", "spec.status declares no field %q; give the path of one that it declares, without \"status.\"", c.Field))
		}
	}
	return errs
}
