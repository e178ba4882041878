package catalog

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/status/messages"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// maxSummary is how many bytes of a description fit in a table.
const maxSummary = 100

const none = "<none>"

// PrintList writes a table of Templates. It has the column KIND only if one of them publishes a kind.
func PrintList(out io.Writer, entries []Entry) {
	rows := [][]string{{"NAMESPACE", "NAME", "VERSION", "PHASE", "INSTANTIABLE-BY", "SERVES", "DESCRIPTION"}}
	const kindColumn = 2
	hasKinds := slices.ContainsFunc(entries, func(e Entry) bool { return e.Spec.API != nil })
	if hasKinds {
		rows[0] = slices.Insert(rows[0], kindColumn, "KIND")
	}
	for _, e := range entries {
		paragraph, _, _ := strings.Cut(strings.TrimSpace(e.Spec.Description), "\n\n")
		row := []string{
			e.Namespace, e.Name, cmp.Or(exact(e.Spec.Version), none), cmp.Or(string(e.Status.Phase), none),
			string(e.Spec.InstantiableBy), string(e.Serves), messages.Cut(terminal.OneLine(paragraph), maxSummary),
		}
		if kind, _ := typedkind.Of(e.Template); hasKinds {
			row = slices.Insert(row, kindColumn, cmp.Or(kind.GVK.Kind, none))
		}
		rows = append(rows, row)
	}
	terminal.New(out).Table("", rows)
}

// Explain writes what the author of an instance needs to know of a Template.
func Explain(out io.Writer, template *v2alpha1.Template) {
	spec := &template.Spec
	terminal.New(out).Table("", templateFacts(template))
	if len(spec.Parameters) > 0 && spec.Version != "" {
		fmt.Fprintf(out, "\nParameters of version %s:\n", exact(spec.Version))
	} else if len(spec.Parameters) > 0 {
		fmt.Fprintln(out, "\nParameters:")
	}
	for _, parameter := range spec.Parameters {
		fmt.Fprintf(out, "  %s (%s)\n", exact(parameter.Name), traits(parameter))
		terminal.New(out).Table("    ", parameterFacts(parameter))
	}
	outputs, fields, pin := "an instance's status.outputs", "an instance's status.fields", "spec.templateRef.version"
	if api := spec.API; api != nil {
		outputs, fields, pin = "the status.outputs of each "+api.Kind, "the status of each "+api.Kind, "spec."+typedkind.InstanceKey+".version"
	}
	for _, section := range []struct {
		title string
		rows  [][]string
	}{
		{"Outputs, in " + outputs, outputRows(spec)},
		{"Fields, in " + fields, fieldRows(spec)},
		{"Versions, for " + pin, versionRows(template)},
	} {
		if len(section.rows) > 0 {
			fmt.Fprintf(out, "\n%s:\n", section.title)
			terminal.New(out).Table("  ", section.rows)
		}
	}
}

func templateFacts(template *v2alpha1.Template) (head facts) {
	spec := &template.Spec
	head.add("Template", template.Namespace+"/"+template.Name)
	head.add("Description", lines(spec.Description)...)
	head.add("Version", exact(spec.Version))
	head.add("Phase", string(template.Status.Phase))
	kind, publishes := typedkind.Of(template)
	if publishes {
		head.add("Kind", fmt.Sprintf("%s in %s (kubectl explain %s)", kind.GVK.Kind, kind.GVK.GroupVersion(), kind.CRDName()))
		head.add("Warning", Unpublished(template))
	}
	head.add("Sync mode", map[v2alpha1.SyncMode]string{
		v2alpha1.SyncModeOff:    "off (objects are applied once, and later edits of the instance have no effect)",
		v2alpha1.SyncModeRevert: "revert (edits of the objects are undone)",
		v2alpha1.SyncModeStrict: "strict (edits of the objects are refused)",
	}[spec.SyncMode()])
	if spec.InstantiableBy == v2alpha1.InstantiableBySets {
		head.add("Instances", "only a TemplateInstanceSet may make them")
	}
	if publishes && spec.InstantiableBy == v2alpha1.InstantiableByKind {
		head.add("Instances", "only through the kind "+kind.GVK.Kind)
	}
	if spec.AppliesAsAccount() {
		head.add("Applied as", "the ServiceAccount that the instance names in spec.serviceAccountRef")
	}
	return head
}

// Unpublished says that the operator could not publish a Template's kind as it is now, or is empty.
func Unpublished(template *v2alpha1.Template) string {
	published := meta.FindStatusCondition(template.Status.Conditions, v2alpha1.ConditionAPIPublished)
	if template.Spec.API == nil || published == nil || published.Status != metav1.ConditionFalse {
		return ""
	}
	return terminal.OneLine(fmt.Sprintf("the kind %s may be missing or out of date, since the Template's %s condition is False with the reason %s; ask its publisher",
		template.Spec.API.Kind, published.Type, published.Reason))
}

// facts are rows of a label and a text.
type facts [][]string

// add leaves out a fact that is empty.
func (f *facts) add(label string, texts ...string) {
	if strings.Join(texts, "") == "" {
		return
	}
	*f = append(*f, []string{label + ":", texts[0]})
	for _, text := range texts[1:] {
		*f = append(*f, []string{"", text})
	}
}

func traits(p v2alpha1.TemplateParameterDefinition) string {
	text := cmp.Or(string(parameters.TypeOf(p)), "any type")
	switch {
	case p.Required:
		text += ", required"
	case p.DisableOverride:
		text += ", fixed"
	}
	return text
}

// parameterFacts names the source of a default, and never reads it.
func parameterFacts(p v2alpha1.TemplateParameterDefinition) (f facts) {
	f.add("Description", lines(p.Description)...)
	f.add("Deprecated", lines(p.Deprecated)...)
	switch {
	case p.Required:
	case p.ValueFrom != nil:
		f.add("Default", terminal.OneLine("read from "+parameters.DescribeSource(p.ValueFrom)))
	case p.Value != nil:
		f.add("Default", valueText(p.Value))
	}
	var allowed, aliases []string
	for _, value := range p.Enum {
		allowed = append(allowed, valueText(&value))
	}
	f.add("One of", strings.Join(allowed, ", "))
	f.add("Pattern", exact(p.Pattern))
	if p.Schema != nil {
		f.add("Schema", valueText(p.Schema))
	}
	for _, alias := range p.Aliases {
		aliases = append(aliases, exact(alias))
	}
	f.add("Aliases", strings.Join(aliases, ", "))
	return f
}

func outputRows(spec *v2alpha1.TemplateSpec) (rows [][]string) {
	for _, output := range spec.Outputs {
		var source string
		if output.From != nil {
			source = output.From.Kind + " " + output.From.Name
		} else if output.FromAll != nil {
			source = "each " + output.FromAll.Kind
		}
		if output.ForEach != "" {
			source = "each item of " + output.ForEach + " in " + source
		}
		for _, field := range output.Fields {
			rows = append(rows, []string{field.Name, terminal.OneLine(field.JSONPath + " of " + source)})
		}
	}
	return rows
}

func fieldRows(spec *v2alpha1.TemplateSpec) (rows [][]string) {
	if spec.Status == nil {
		return nil
	}
	for _, field := range spec.Status.Fields {
		// A path has an entry for each way to get its value.
		if path := exact(field.Path); !slices.ContainsFunc(rows, func(row []string) bool { return row[0] == path }) {
			rows = append(rows, []string{path, string(cmp.Or(field.Type, v2alpha1.StatusFieldString))})
		}
	}
	if from := spec.Status.IncludeFrom; from != nil {
		rows = append(rows, []string{terminal.OneLine(fmt.Sprintf("and those in key %q of ConfigMap %s, which was not read", from.Key, from.Name))})
	}
	return rows
}

func versionRows(template *v2alpha1.Template) (rows [][]string) {
	for _, retired := range template.Spec.RetiredVersions {
		rows = append(rows, []string{exact(retired), "retired: an instance that names it follows the Template"})
	}
	for _, version := range template.Status.Versions {
		state := "earlier: its parameters may differ from those above"
		if version.Version == template.Spec.Version {
			state = "current"
		}
		rows = append(rows, []string{exact(version.Version), fmt.Sprintf("%s (%d pinned)", state, version.Pinned)})
	}
	return rows
}
