package offline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/parameters/sources"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/mask"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// descendants is what came of following the children of some outputs.
type descendants struct {
	outputs []*Output
	// failures has a line for each fault of a child, which names its chain of parents.
	failures []string
	// missing holds the children of each Template that was not given.
	missing map[string][]string
	// templates holds those that children name, whether these render or fail.
	templates sets.Set[object.ID]
}

// followsChildren is true for a role too, since the operator needs the rights for children whether they are printed or not.
func (r *Renderer) followsChildren() bool { return r.Children || r.ForRole }

// renderChildren returns what the instances and sets among the outputs render in turn, and warns of those that it cannot follow.
func (r *Renderer) renderChildren(ctx context.Context, parents []*Output) ([]*Output, error) {
	found := r.descendantsOf(ctx, parents)
	result := "these children are not rendered"
	if r.ForRole {
		result = "the role does not cover the objects of these children"
	}
	for _, template := range slices.Sorted(maps.Keys(found.missing)) {
		r.Warn(fmt.Sprintf("Template %s is not among the files, so %s: %s; give it with -f", template, result, messages.List(found.missing[template], ", ")))
	}
	if len(found.failures) > 0 && r.Children {
		return nil, errors.New(messages.List(found.failures, "\n"))
	}
	for line := range strings.Lines(messages.List(found.failures, "\n")) {
		r.Warn("the role does not cover a child that fails to render: " + line)
	}
	return found.outputs, nil
}

func (r *Renderer) descendantsOf(ctx context.Context, parents []*Output) *descendants {
	found := &descendants{missing: map[string][]string{}, templates: sets.Set[object.ID]{}}
	for _, parent := range parents {
		if slices.ContainsFunc(parent.Objects, r.leadsToChild) {
			r.newFamily(found).follow(ctx, parent, lineage{chain: []string{parent.name()}})
		}
	}
	return found
}

// leadsToChild reports whether a rendered object is a child, or a Template that makes a child of the objects of its kind.
func (r *Renderer) leadsToChild(u *unstructured.Unstructured) bool {
	o := &input.Object{Unstructured: u}
	_, publishes := o.Publishes()
	return o.UsesTemplate() || r.Publishes(u.GroupVersionKind().GroupKind()) || publishes
}

// name returns that of the output's instance or, if it has one, of its typed object.
func (out *Output) name() string {
	if out.typed != nil {
		return object.IDOf(out.typed.Unstructured).String()
	}
	return out.owner.String()
}

// withoutChildTemplates leaves out of some Templates those that another has as a child, and that may well need its values.
// A role keeps those that render with their defaults, since they may have instances of their own too.
func (r *Renderer) withoutChildTemplates(ctx context.Context, templates []*input.Object) []*input.Object {
	if len(templates) < 2 || !r.followsChildren() {
		return templates
	}
	trial := *r
	trial.Warn, trial.settings, trial.localChart = func(string) {}, &settings{values: r.settings.values}, r.localChart.unused()
	children, renders := map[*input.Object]sets.Set[object.ID]{}, map[*input.Object]bool{}
	for _, template := range templates {
		outputs, err := trial.renderSubject(ctx, template)
		children[template], renders[template] = trial.descendantsOf(ctx, outputs).templates, err == nil
	}
	// Of Templates that are each other's children, the first stays.
	kept := slices.Clone(templates)
	for i, template := range slices.Backward(templates) {
		id := object.IDOf(template.Unstructured)
		isChild := slices.ContainsFunc(kept, func(other *input.Object) bool { return other != template && children[other].Has(id) })
		if isChild && (!r.ForRole || !renders[template]) {
			kept = slices.Delete(kept, i, i+1)
		}
	}
	return kept
}

// family renders the descendants of one output. Its objects are those in the files, and those that it has rendered so far.
type family struct {
	Renderer
	found *descendants
	// secrets holds the values that its instances have read from Secrets, which may have reached a child as plain ones.
	secrets []string
}

// lineage says where in a family an instance is.
type lineage struct {
	// chain names the instances and sets from the top down to it.
	chain []string
	// ancestors starts with its parent.
	ancestors []v2spec.Ancestor
}

func (r *Renderer) newFamily(found *descendants) *family {
	f := &family{Renderer: *r, found: found}
	f.objects, f.hasNamespace = slices.Clone(r.objects), maps.Clone(r.hasNamespace)
	f.given = &sources.Given{Kinds: r.given.Kinds, Objects: slices.Clone(r.given.Objects)}
	f.Warn = func(text string) { r.Warn(mask.Apply(text, f.secrets)) }
	// The flags -n and --set are for what is in the files. So is --chart, unless the user has asked for the children.
	f.Namespace, f.settings = "", &settings{}
	if !r.Children {
		f.localChart = nil
	}
	return f
}

// follow renders the children of an output, each with its own descendants before the next.
func (f *family) follow(ctx context.Context, parent *Output, at lineage) {
	f.secrets = append(f.secrets, parent.secrets...)
	children := f.addObjects(ctx, parent, at)
	if len(children) == 0 {
		return
	}
	var templates []types.NamespacedName
	for _, child := range children {
		templates = append(templates, templateOf(child))
	}
	if err := v2spec.CheckNesting(parent.templateKey, templates, at.ancestors); err != nil {
		f.fail(parent.templateFile.Explain(fmt.Errorf("%s: %w", v2alpha1.ReasonNestingLimitExceeded, err)), at.chain)
		return
	}
	for _, child := range children {
		chain := append(slices.Clone(at.chain), object.IDOf(child.Unstructured).String())
		outputs := f.renderChild(ctx, child, chain)
		// A set stands for all of its instances.
		ancestor := v2spec.Ancestor{
			Instance: types.NamespacedName{Namespace: parent.owner.Namespace, Name: parent.owner.Name},
			Template: parent.templateKey, Children: len(children) * len(outputs),
		}
		for _, out := range outputs {
			out.child, f.found.outputs = true, append(f.found.outputs, out)
			below := lineage{chain: chain, ancestors: slices.Concat([]v2spec.Ancestor{ancestor}, at.ancestors)}
			if child.Typed == nil && out.owner.Kind != child.GetKind() {
				below.chain = append(slices.Clone(chain), out.owner.String())
			}
			f.follow(ctx, out, below)
		}
	}
}

func (f *family) renderChild(ctx context.Context, child *input.Object, chain []string) []*Output {
	key := templateOf(child)
	name, given := key.String(), f.versionsOf(key)
	if child.IsV1alpha1() {
		name, given = key.Name, f.v1alpha1Templates(key.Name)
	}
	if len(given) == 0 {
		f.found.missing[name] = append(f.found.missing[name], mask.Apply(chain[len(chain)-1], f.secrets))
		return nil
	}
	for _, template := range given {
		f.found.templates.Insert(object.IDOf(template.Unstructured))
	}
	outputs, err := f.renderSubject(ctx, child)
	f.fail(err, chain)
	return outputs
}

// addObjects makes an output's objects available as the files' are, and returns its children.
func (f *family) addObjects(ctx context.Context, out *Output, at lineage) (children []*input.Object) {
	var added []*input.Object
	for _, u := range out.Objects {
		o := out.templateFile.Render(u.DeepCopy())
		if _, err := f.admission.Admit(ctx, []*input.Object{o}, u.GetNamespace()); err != nil {
			f.fail(err, at.chain)
			continue
		}
		f.fail(f.addObject(o), at.chain)
		added = append(added, o)
	}
	// A typed object may come before the Template that publishes its kind.
	for _, o := range added {
		if err := f.recognize(ctx, o); err != nil {
			f.fail(err, at.chain)
		} else if o.UsesTemplate() {
			children = append(children, o)
		}
	}
	return children
}

// recognize finds out whether a rendered object is a typed one, and admits it as that.
func (f *family) recognize(ctx context.Context, o *input.Object) error {
	if err := f.kinds.Recognize(o); err != nil || o.Typed == nil {
		return err
	}
	_, err := f.admission.Admit(ctx, []*input.Object{o}, o.GetNamespace())
	f.placeTemplate(o)
	return err
}

// addObject leaves in place an object that was given, which stands for the live one.
func (f *family) addObject(o *input.Object) error {
	i, given := slices.BinarySearchFunc(f.given.Objects, object.IDOf(o.Unstructured), func(live *object.Live, id object.ID) int { return live.ID.Compare(id) })
	if given {
		return nil
	}
	if o.IsV2alpha1Template() {
		if err := Validate(f.Pool, o, nil, f.Warn); err != nil {
			return err
		}
	}
	f.objects, f.hasNamespace[o] = append(f.objects, o), true
	if _, publishes := o.Publishes(); publishes || o.GetKind() == "CustomResourceDefinition" {
		if err := f.defineKinds(); err != nil {
			return err
		}
	}
	live, err := f.asStored(o.Unstructured)
	if err != nil {
		return o.Explain(err)
	}
	f.given.Objects = slices.Insert(f.given.Objects, i, live)
	return nil
}

// fail records an error, unless it is nil.
func (f *family) fail(err error, chain []string) {
	if err == nil {
		return
	}
	path := mask.Apply(strings.Join(chain, " > "), f.secrets)
	for line := range strings.SplitSeq(mask.Apply(err.Error(), f.secrets), "\n") {
		f.found.failures = append(f.found.failures, terminal.OneLine(fmt.Sprintf("%s (in %s)", line, path)))
	}
}

// templateOf returns the Template of a typed object, or the one that an instance or a set of either API names.
func templateOf(o *input.Object) types.NamespacedName {
	if o.Typed != nil {
		return o.Typed.Template
	}
	if name, found, _ := unstructured.NestedString(o.Object, "spec", "template"); found {
		return types.NamespacedName{Name: name}
	}
	return v2spec.TemplateOf(o.Unstructured)
}
