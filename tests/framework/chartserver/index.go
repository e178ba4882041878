package chartserver

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
)

// PushImage stores a container image under a tag of the named repository.
func (r *Registry) PushImage(ctx context.Context, name, tag string) error {
	repository, err := r.open(name)
	if err != nil {
		return err
	}
	layer, err := oras.PushBytes(ctx, repository, ocispec.MediaTypeImageLayerGzip, []byte(tag))
	if err != nil {
		return fmt.Errorf("pushing the layer of %s: %w", name, err)
	}
	manifest, err := oras.PackManifest(ctx, repository, oras.PackManifestVersion1_0, ocispec.MediaTypeImageConfig,
		oras.PackManifestOptions{Layers: []ocispec.Descriptor{layer}})
	if err != nil {
		return fmt.Errorf("pushing the manifest of %s: %w", name, err)
	}
	return repository.Tag(ctx, manifest, tag)
}

// PushIndex stores an image index under a tag. It lists what the tags in members name, in that order.
func (r *Registry) PushIndex(ctx context.Context, name, tag string, members ...string) error {
	repository, err := r.open(name)
	if err != nil {
		return err
	}
	index := ocispec.Index{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageIndex}
	for _, member := range members {
		manifest, err := repository.Resolve(ctx, member)
		if err != nil {
			return fmt.Errorf("finding %s:%s: %w", name, member, err)
		}
		index.Manifests = append(index.Manifests, manifest)
	}
	text, err := json.Marshal(index)
	if err == nil {
		_, err = oras.TagBytes(ctx, repository, index.MediaType, text, tag)
	}
	return err
}
