package catalog

import (
	"fmt"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// Starter returns as YAML an object of the kind that a Template publishes or else an instance of it, and what its author has yet
// to fill in. The optional parameters are comments, so that they follow the Template's defaults until somebody sets them.
func Starter(template *v2alpha1.Template, namespace string) (manifest string, blanks []string, err error) {
	if template.Spec.InstantiableBy == v2alpha1.InstantiableBySets {
		return "", nil, fmt.Errorf("only a TemplateInstanceSet may make instances of Template %s/%s; ask its publisher for a set that selects namespace %s",
			template.Namespace, template.Name, namespace)
	}
	if kind, publishes := typedkind.Of(template); publishes {
		manifest, blanks = typedStarter(template, kind, namespace)
		return manifest, blanks, nil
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
	entries, required := instanceLayout.entries(template)
	for _, name := range required {
		blanks = append(blanks, "parameter "+terminal.Literal(name))
	}
	return text.String() + instanceLayout.section(entries, len(required) > 0), blanks, nil
}

func typedStarter(template *v2alpha1.Template, kind typedkind.Kind, namespace string) (manifest string, blanks []string) {
	entries, required := typedLayout.entries(template)
	for _, name := range required {
		blanks = append(blanks, "spec."+exact(name))
	}
	if version := template.Spec.Version; version != "" && !template.Spec.Retires(version) {
		entries += fmt.Sprintf("  # Stays on this version when another is published.\n  # %s: {version: %s}\n", typedkind.InstanceKey, terminal.Literal(version))
	}
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n  namespace: %s\n%s", kind.GVK.GroupVersion(), scalar(kind.GVK.Kind),
		scalar(template.Name), scalar(namespace), typedLayout.section(entries, len(required) > 0)), blanks
}

// layout says how a starter holds its parameters.
type layout struct {
	// indent is that of the key, which has the entries under it.
	indent, key string
	// entry is a format. It is given the start of each line, the name, the traits and the value.
	entry string
}

var (
	instanceLayout = layout{indent: "  ", key: "parameters", entry: "%[1]s- name: %[2]s # %[3]s\n%[1]s  value: %[4]s\n"}
	typedLayout    = layout{key: "spec", entry: "%[1]s%[2]s: %[4]s # %[3]s\n"}
)

// entries returns those of the required parameters, with their names, and then those of the optional ones.
func (l layout) entries(template *v2alpha1.Template) (entries string, required []string) {
	var optional string
	for _, p := range template.Spec.Parameters {
		switch {
		case p.Required:
			entries += l.parameterEntry(p, "")
			required = append(required, p.Name)
		case !p.DisableOverride && p.Deprecated == "":
			optional += l.parameterEntry(p, "# ")
		}
	}
	return entries + optional, required
}

func (l layout) section(entries string, hasRequired bool) string {
	switch {
	case hasRequired:
		return l.indent + l.key + ":\n" + entries
	case entries != "":
		// A key with only comments under it is null, which server-side apply refuses.
		return l.indent + "# " + l.key + ":\n" + entries
	}
	return ""
}

// parameterEntry writes a parameter, with a prefix on its lines, under what there is to know of it.
func (l layout) parameterEntry(p v2alpha1.TemplateParameterDefinition, prefix string) string {
	// The server drops a null, so an entry that was left like this is refused, where "" would be applied.
	value := "# fill in"
	if p.Value != nil {
		value = valueText(p.Value)
		p.Value = nil
	}
	var entry strings.Builder
	terminal.New(&entry).Table(l.indent+"  # ", parameterFacts(p))
	fmt.Fprintf(&entry, l.entry, l.indent+"  "+prefix, scalar(p.Name), traits(p), value)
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
