package catalog

import (
	"fmt"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
)

// Starter returns an instance of a Template as YAML, and what its author has yet to fill in. The optional parameters are
// comments, so that they follow the Template's defaults until somebody sets them.
func Starter(template *v2alpha1.Template, namespace string) (manifest string, blanks []string, err error) {
	if template.Spec.InstantiableBy == v2alpha1.InstantiableBySets {
		return "", nil, fmt.Errorf("only a TemplateInstanceSet may make instances of Template %s/%s; ask its publisher for a set that selects namespace %s",
			template.Namespace, template.Name, namespace)
	}
	var text strings.Builder
	fmt.Fprintf(&text, `apiVersion: %s
kind: TemplateInstance
metadata:
  name: %s
  namespace: %s
spec:
  templateRef:
    name: %[2]s
    namespace: %[4]s
`, v2alpha1.GroupVersion, scalar(template.Name), scalar(namespace), scalar(template.Namespace))
	if version := template.Spec.Version; version != "" && !template.Spec.Retires(version) {
		fmt.Fprintf(&text, "    # Stays on this version when another is published.\n    # version: %s\n", terminal.Literal(version))
	}
	if template.Spec.AppliesAsAccount() {
		text.WriteString("  serviceAccountRef:\n    # An account in this namespace that may create the Template's objects.\n    name: deployer\n")
		blanks = append(blanks, "spec.serviceAccountRef")
	}
	var required, optional string
	for _, p := range template.Spec.Parameters {
		switch {
		case p.Required:
			required += parameterEntry(p, "")
			blanks = append(blanks, "parameter "+terminal.Literal(p.Name))
		case !p.DisableOverride && p.Deprecated == "":
			optional += parameterEntry(p, "# ")
		}
	}
	if required != "" {
		text.WriteString("  parameters:\n" + required + optional)
	} else if optional != "" {
		// A key with only comments under it is null, which server-side apply refuses.
		text.WriteString("  # parameters:\n" + optional)
	}
	return text.String(), blanks, nil
}

// parameterEntry writes an item of spec.parameters, with a prefix on its lines, under what there is to know of it.
func parameterEntry(p v2alpha1.TemplateParameterDefinition, prefix string) string {
	// The server drops a null, so an entry that was left like this is refused, where "" would be applied.
	value := "# fill in"
	if p.Value != nil {
		value = valueText(p.Value)
		p.Value = nil
	}
	var entry strings.Builder
	terminal.New(&entry).Table("    # ", parameterFacts(p))
	fmt.Fprintf(&entry, "    %s- name: %s # %s\n    %[1]s  value: %[4]s\n", prefix, scalar(p.Name), traits(p), value)
	return entry.String()
}

var plainName = regexp.MustCompile(`^[a-zA-Z][\w.-]*$`)

// scalar quotes a name unless YAML reads it as it is, which it does not for "no" or "1e3".
func scalar(name string) string {
	var read any
	if plainName.MatchString(name) && yaml.Unmarshal([]byte(name), &read) == nil && read == name {
		return name
	}
	return terminal.Literal(name)
}
