package watch

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

var (
	configMaps = Target{Resource: schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}}

	errForbidden   = apierrors.NewForbidden(configMaps.Resource.GroupResource(), "", errors.New("no rule allows it"))
	errKindGone    = apierrors.NewNotFound(configMaps.Resource.GroupResource(), "")
	errUnavailable = apierrors.NewServiceUnavailable("the server is restarting")
	errNoWatch     = apierrors.NewMethodNotSupported(configMaps.Resource.GroupResource(), "watch")
)

// configMap builds an object from "name@resourceVersion", which may be followed by the keys of its owners.
func configMap(text string) *unstructured.Unstructured {
	id, owners, _ := strings.Cut(text, " ")
	name, version, _ := strings.Cut(id, "@")
	u := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap"}}
	u.SetName(name)
	u.SetUID(types.UID(name))
	u.SetResourceVersion(version)
	u.SetAnnotations(map[string]string{"owners": owners})
	return u
}

func ownersOf(live *object.Live) []string { return strings.Fields(live.Annotations.Get("owners")) }

// describe writes objects as sorted "name@resourceVersion".
func describe(objects ...*object.Live) string {
	var texts []string
	for _, live := range objects {
		if live != nil {
			texts = append(texts, live.ID.Name+"@"+live.ResourceVersion)
		}
	}
	slices.Sort(texts)
	return strings.Join(texts, " ")
}

// fixture is an informer without a reflector. Steps play the reflector's part and the subscribers'.
type fixture struct {
	*Informer
	t        *testing.T
	stopped  bool
	enqueued []string
	observed []string
}

type step func(*fixture)

func newFixture(t *testing.T, options Options) *fixture {
	f := &fixture{t: t}
	options.Observe = func(_ Target, before, after *object.Live) {
		f.observed = append(f.observed, describe(before)+">"+describe(after))
	}
	hub := NewHub(t.Context(), options)
	f.Informer = newInformer(hub, configMaps, func() { f.stopped = true })
	hub.informers[configMaps] = f.Informer
	return f
}

// play runs steps, and returns the subscribers that they enqueued, sorted.
func (f *fixture) play(steps ...step) string {
	f.enqueued, f.observed = nil, nil
	for _, do := range steps {
		do(f)
	}
	slices.Sort(f.enqueued)
	return strings.Join(f.enqueued, " ")
}

func (f *fixture) subscriber(key string) Subscriber {
	return Subscriber{Key: key, Enqueue: func() { f.enqueued = append(f.enqueued, key) }}
}

func follow(keys ...string) step {
	return func(f *fixture) {
		for _, key := range keys {
			f.addSubscriber(new(f.subscriber(key)))
		}
	}
}

// open subscribes and tries to read, as Set.Open does.
func open(key string) step {
	return func(f *fixture) {
		f.addSubscriber(new(f.subscriber(key)))
		_ = f.ready(key)
	}
}

func unsubscribe(key string) step { return func(f *fixture) { f.hub.unsubscribe(key, f.Informer) } }

func listBegins(f *fixture) { f.beginList(func() {}) }

func list(version string, objects ...string) step {
	return func(f *fixture) {
		var items []any
		for _, text := range objects {
			items = append(items, configMap(text))
		}
		require.NoError(f.t, reflectorStore{f.Informer}.Replace(items, version))
	}
}

func listFails(err error) step { return func(f *fixture) { f.listFailed(err) } }

func watchResult(err error) step { return func(f *fixture) { f.setWatchError(err) } }

func updateEvent(text string) step {
	return func(f *fixture) { require.NoError(f.t, reflectorStore{f.Informer}.Update(configMap(text))) }
}

func deleteEvent(text string) step {
	return func(f *fixture) { require.NoError(f.t, reflectorStore{f.Informer}.Delete(configMap(text))) }
}

func put(text string) step { return func(f *fixture) { f.Put(object.Snapshot(configMap(text))) } }

func drop(text string) step { return func(f *fixture) { f.Drop(object.Snapshot(configMap(text))) } }
