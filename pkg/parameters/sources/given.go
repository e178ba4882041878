package sources

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
)

// Given holds objects that stand in for a cluster's.
type Given struct {
	Kinds *discovery.Catalog
	// Objects is in order of namespace and name.
	Objects []*object.Live
}

// Reader returns a reader of these objects. It has nothing to Finish or Close.
func (g *Given) Reader() *Reader { return &Reader{given: g, kinds: g.Kinds} }

// Select returns the objects that a watch of the target would show.
func (g *Given) Select(target watch.Target) ([]*object.Live, error) {
	selector, err := labels.Parse(target.LabelSelector)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(g.Objects), func(live *object.Live) bool {
		kind, err := g.Kinds.Find(live.ID.GroupKind().WithVersion(target.Resource.Version))
		return err != nil || kind.Resource != target.Resource || !selector.Matches(live.Labels) ||
			(target.Namespace != "" && target.Namespace != live.ID.Namespace) || (target.Name != "" && target.Name != live.ID.Name)
	}), nil
}
