package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// lookups answers a chart's calls of lookup.
type lookups struct {
	// StandIns serves if there is no Client.
	Client   dynamic.Interface
	StandIns func(watch.Target) ([]*object.Live, error)
	Kinds    *discovery.Catalog
	// Only, if set, is the one namespace in which anything is found.
	Only string
	// MaxBytes bounds a list, as JSON.
	MaxBytes int64
}

// lookupPage is small, since every object in a page may be over a mebibyte.
const lookupPage = 32

// errLongList is the one failure of a lookup that another try would not mend.
var errLongList = errors.New("look its objects up by name, or raise --max-rendered-size")

// Find is a render.Request's Lookup. The server's errors are transient: a failed lookup that was taken for an empty
// one would have the chart replace a password.
func (l lookups) Find(ctx context.Context, query render.Query) ([]byte, error) {
	kind, err := l.Kinds.Find(schema.FromAPIVersionAndKind(query.APIVersion, query.Kind))
	if errors.Is(err, discovery.ErrNotServed) {
		return nil, nil
	} else if err != nil {
		return nil, render.Transient(err)
	}
	namespace, visible := l.scope(kind, query)
	if !visible {
		return nil, nil
	}
	if l.Client == nil {
		return l.findStandIns(watch.Target{Resource: kind.Resource, Namespace: namespace, Name: query.Name}, query)
	}
	var found []byte
	resource, verb := l.Client.Resource(kind.Resource).Namespace(namespace), "get"
	if query.Name == "" {
		verb = "list"
		found, err = l.list(ctx, resource)
	} else {
		found, err = get(ctx, resource, query.Name)
	}
	switch {
	case errors.Is(err, errLongList):
		return nil, fmt.Errorf("the list of %s is larger than the size limit of %s; %w", kind.Resource.GroupResource(), messages.Size(l.MaxBytes), err)
	case apierrors.IsNotFound(err):
		return nil, nil
	case apierrors.IsForbidden(err):
		return nil, render.Transient(rbac.AdviseRule(err, kind.Resource.GroupResource(), verb))
	case err != nil:
		return nil, render.Transient(err)
	}
	return found, nil
}

func (l lookups) findStandIns(target watch.Target, query render.Query) ([]byte, error) {
	found, err := l.StandIns(target)
	items := make([]any, len(found))
	for i, live := range found {
		items[i] = live.Decode().Object
	}
	switch {
	case query.Name == "":
		return object.Encode(map[string]any{"apiVersion": query.APIVersion, "kind": query.Kind + "List", "items": items}), err
	case len(items) == 0:
		return nil, err
	}
	return object.Encode(items[0]), err
}

func get(ctx context.Context, resource dynamic.ResourceInterface, name string) ([]byte, error) {
	found, err := resource.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return found.MarshalJSON()
}

// list keeps the pages as JSON, which takes a fraction of the memory of their maps.
func (l lookups) list(ctx context.Context, resource dynamic.ResourceInterface) ([]byte, error) {
	items, size := []json.RawMessage{}, int64(0)
	for options := (metav1.ListOptions{Limit: lookupPage}); ; {
		page, err := resource.List(ctx, options)
		if err != nil {
			return nil, err
		}
		for _, item := range page.Items {
			encoded := object.Encode(item.Object)
			items = append(items, encoded)
			size += int64(len(encoded))
			if size > l.MaxBytes {
				return nil, errLongList
			}
		}
		options.Continue = page.GetContinue()
		if options.Continue == "" {
			page.Object["items"] = items
			return json.Marshal(page.Object)
		}
	}
}

// scope returns the namespace to read in, and false if the query can find nothing.
func (l lookups) scope(kind discovery.Kind, query render.Query) (string, bool) {
	switch {
	case !kind.Namespaced:
		return "", l.Only == ""
	case query.Namespace != "":
		return query.Namespace, l.Only == "" || l.Only == query.Namespace
	}
	return l.Only, query.Name == ""
}
