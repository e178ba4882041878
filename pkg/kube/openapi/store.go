package openapi

import (
	"context"
	"fmt"
	"maps"
	"path"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/rest"

	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

const (
	// maxAge bounds how long a schema takes memory, and how long a built-in one is used after an upgrade of
	// the API server.
	maxAge = 10 * time.Minute
	// patience is how long after LimitWaits a read is waited for. A busy API server takes seconds to build a document.
	patience = 10 * time.Second

	acceptJSON     = "application/json"
	acceptMetadata = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
)

// Store reads schemas when they are first needed, and keeps them for a while. It is safe for concurrent use.
type Store struct {
	client   rest.Interface
	cached   *cache.Expiring
	loading  await.Shared[string, schemas]
	patience time.Duration
}

// schemas holds the schemas of a group version by kind, or those of a CRD by version.
type schemas map[string]*Schema

// NewStore returns an empty store for a cluster.
func NewStore(client rest.Interface) *Store {
	return &Store{client: client, cached: cache.NewExpiring()}
}

// LimitWaits has callers get an error from a read that hangs, before it times out. Call it before any use.
func (s *Store) LimitWaits() { s.patience = patience }

// Find returns the schema of a kind, or nil if the cluster publishes none.
//
// A custom resource's comes from its CRD, since the published one lags behind an edit of that. Each call
// therefore asks for the CRD's generation.
func (s *Store) Find(ctx context.Context, resource schema.GroupVersionResource, kind string) (*Schema, error) {
	found, err := s.find(ctx, resource, kind)
	if err != nil {
		return nil, fmt.Errorf("reading the schema of %s: %w", resource.GroupResource(), err)
	}
	return found, nil
}

func (s *Store) find(ctx context.Context, resource schema.GroupVersionResource, kind string) (*Schema, error) {
	// The group of a CRD has a dot. A resource that proved to have no CRD is remembered, and not asked about again.
	if _, isBuiltIn := s.cached.Get(resource); !isBuiltIn && strings.Contains(resource.Group, ".") {
		versions, err := s.defined(ctx, resource.GroupResource())
		if !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			return versions[resource.Version], err
		}
	}
	kinds, err := s.published(ctx, resource.GroupVersion())
	if kinds[kind] != nil {
		s.cached.Set(resource, true, maxAge)
	}
	return kinds[kind], err
}

// published returns the schemas in the OpenAPI document of a group version.
func (s *Store) published(ctx context.Context, version schema.GroupVersion) (schemas, error) {
	url := path.Join("/openapi/v3/apis", version.String())
	if version.Group == "" {
		url = path.Join("/openapi/v3/api", version.Version)
	}
	return s.load(ctx, url, func(ctx context.Context) (schemas, error) {
		var document struct {
			Components struct {
				Schemas map[string]*Schema `json:"schemas"`
			} `json:"components"`
		}
		if err := s.get(ctx, url, acceptJSON, &document); err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		kinds := schemas{}
		for _, named := range document.Components.Schemas {
			named.walk(func(inner *Schema) {
				inner.link(document.Components.Schemas)
				for _, gvk := range inner.Kinds {
					kinds[gvk.Kind] = inner
				}
			})
		}
		return kinds, nil
	})
}

// defined returns the schemas in a CRD, as it is now.
func (s *Store) defined(ctx context.Context, resource schema.GroupResource) (schemas, error) {
	url := path.Join("/apis", apiextensionsv1.SchemeGroupVersion.String(), "customresourcedefinitions", resource.String())
	ctx, cancel := context.WithTimeout(ctx, await.RequestTimeout)
	defer cancel()
	var current metav1.PartialObjectMetadata
	if err := s.get(ctx, url, acceptMetadata, &current); err != nil {
		return nil, err
	}
	return s.load(ctx, fmt.Sprint(current.UID, "/", current.Generation), func(ctx context.Context) (schemas, error) {
		builtIn, err := s.published(ctx, apiextensionsv1.SchemeGroupVersion)
		if err != nil {
			return nil, err
		}
		var crd definition
		if err := s.get(ctx, url, acceptJSON, &crd); err != nil {
			return nil, err
		}
		// Every kind has the same metadata, which a CRD leaves out.
		var metadata *Schema
		if own := builtIn[object.CRD.Kind]; own != nil {
			metadata = own.Properties["metadata"]
		}
		return crd.schemas(metadata), nil
	})
}

// load returns a cached entry, or reads it once for all who wait for it.
func (s *Store) load(ctx context.Context, key string, read func(context.Context) (schemas, error)) (schemas, error) {
	return s.loading.Do(ctx, key, await.Terms{Patience: s.patience}, func(ctx context.Context) (schemas, error) {
		if cached, ok := s.cached.Get(key); ok {
			return cached.(schemas), nil
		}
		fresh, err := read(ctx)
		if err == nil {
			s.cached.Set(key, fresh, maxAge)
		}
		return fresh, err
	})
}

// get decodes an answer as it arrives, since most of a document is descriptions and paths that are not kept.
func (s *Store) get(ctx context.Context, url, accept string, into any) error {
	body, err := s.client.Get().AbsPath(url).SetHeader("Accept", accept).Stream(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	return json.UnmarshalRead(body, into)
}

// definition is the part of a CRD that holds its schemas.
type definition struct {
	Spec struct {
		PreserveUnknown bool `json:"preserveUnknownFields"`
		Versions        []struct {
			Name   string `json:"name"`
			Schema struct {
				Root Schema `json:"openAPIV3Schema"`
			} `json:"schema"`
		} `json:"versions"`
	} `json:"spec"`
}

// schemas returns the schema of each version, with the fields that the server adds to every resource in it.
func (d *definition) schemas(metadata *Schema) schemas {
	versions := schemas{}
	for _, version := range d.Spec.Versions {
		root := &version.Schema.Root
		root.Embedded = true
		root.walk(func(s *Schema) {
			s.PreserveUnknown = s.PreserveUnknown || d.Spec.PreserveUnknown
			if s.Embedded {
				properties := map[string]*Schema{}
				maps.Copy(properties, s.Properties)
				properties["apiVersion"], properties["kind"] = &Schema{Type: "string"}, &Schema{Type: "string"}
				properties["metadata"], s.Properties = metadata, properties
			}
		})
		versions[version.Name] = root
	}
	return versions
}
