package offline

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/typedkind/definition"
)

// Test holds what the test command adds to a render. With one, a chart's lookups find the objects given.
type Test struct {
	// Stored holds objects of the operator's own kinds, and typed ones, that only stand in for the cluster. They are not
	// rendered, and keep their status.
	Stored []*input.Object
	// Member says that the instance is taken for one that a set has made.
	Member bool
}

func (t *Test) isMember() bool { return t != nil && t.Member }

func (t *Test) stored() []*input.Object {
	if t == nil {
		return nil
	}
	return t.Stored
}

func (r *Renderer) addTestObjects() error {
	if r.Test == nil {
		return nil
	}
	for _, o := range r.Test.Stored {
		live, err := r.asStored(o.Unstructured)
		if err != nil {
			return o.Explain(err)
		}
		if r.find(live.ID) == nil {
			r.given.Objects = append(r.given.Objects, live)
		}
	}
	return nil
}

// Find returns, after a Render, one of the objects that stand in for the cluster, or nil.
func (r *Renderer) Find(id object.ID) *object.Live { return r.find(id) }

// FitStatus returns the declared fields that a typed object shows at the root of its status, and all of them for an instance.
func (out *Output) FitStatus(declared map[string]any) map[string]any {
	if out.typed == nil {
		return declared
	}
	return definition.FitStatus(out.crd, declared)
}

// TemplateFile returns the version of the Template that was rendered.
func (out *Output) TemplateFile() *input.Object { return out.templateFile }

// Plural returns a kind's resource name.
func (out *Output) Plural(kind schema.GroupKind) string {
	found, _ := out.kinds.Find(kind.WithVersion("v1")) // An offline catalog finds every kind, in any version.
	return found.Resource.Resource
}
