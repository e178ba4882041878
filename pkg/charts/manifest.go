package charts

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
)

const (
	chartLayer      = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	plainChartLayer = "application/tar+gzip"
	// maxManifest is the size that the OCI distribution specification asks clients to accept.
	maxManifest = 4 * mebibyte
	// maxMembers bounds the manifests that are fetched from an image index and the indexes in it.
	maxMembers = 100

	errNotAChart problem = "the registry holds something there that is not a Helm chart; check the name, or push the chart with `helm push`"
)

// manifest is what is needed of an image manifest, which has layers, or an image index, which has manifests.
type manifest struct {
	Layers, Manifests []descriptor
}

// descriptor leaves out the fields of ocispec.Descriptor that may be large.
type descriptor struct {
	MediaType string
	Digest    digest.Digest
	Size      int64
}

func (d descriptor) oci() ocispec.Descriptor {
	return ocispec.Descriptor{MediaType: d.MediaType, Digest: d.Digest, Size: d.Size}
}

// pull downloads the chart layer. It and every manifest on the way are checked against their digests.
func (a *attempt) pull(ctx context.Context, repository *remote.Repository, version string) (archive []byte, manifestDigest string, err error) {
	tagged, reader, err := repository.FetchReference(ctx, strings.ReplaceAll(version, "+", "_"))
	if errors.Is(err, errdef.ErrNotFound) {
		return nil, "", errNoVersion
	} else if err != nil {
		return nil, "", err
	}
	root, err := readManifest(reader, tagged)
	if err != nil {
		return nil, "", err
	}
	layer, err := findChartLayer(ctx, repository, root)
	if err != nil {
		return nil, "", err
	}
	if most := a.options.archiveLimit(); layer.Size > most.bytes {
		return nil, "", most.exceeded
	}
	archive, err = content.FetchAll(ctx, repository.Blobs(), layer.oci())
	if errors.Is(err, errdef.ErrNotFound) {
		err = problem("the registry lists that version, but its archive is missing; push the chart again")
	}
	a.manifest = tagged.Digest.String()
	return archive, a.manifest, err
}

// readManifest closes reader.
func readManifest(reader io.ReadCloser, expected ocispec.Descriptor) (manifest, error) {
	defer reader.Close()
	if expected.Size > maxManifest {
		return manifest{}, errNotAChart
	}
	text, err := content.ReadAll(reader, expected)
	if err != nil {
		return manifest{}, err
	}
	var parsed manifest
	if json.Unmarshal(text, &parsed) != nil {
		return manifest{}, errNotAChart
	}
	return parsed, nil
}

// findChartLayer returns the first chart in a manifest or, level by level, in the members of an image index.
func findChartLayer(ctx context.Context, repository *remote.Repository, current manifest) (descriptor, error) {
	var queue []descriptor
	for fetched := 0; ; fetched++ {
		if i := slices.IndexFunc(current.Layers, isChartLayer); i >= 0 {
			return current.Layers[i], nil
		}
		for _, member := range current.Manifests {
			isManifest := member.MediaType == ocispec.MediaTypeImageManifest || member.MediaType == ocispec.MediaTypeImageIndex
			if isManifest && member.Digest.Validate() == nil && len(queue) <= maxMembers {
				queue = append(queue, member)
			}
		}
		switch fetched {
		case len(queue):
			return descriptor{}, errNotAChart
		case maxMembers:
			return descriptor{}, problemf("the image index has no chart among the first %d manifests; tag the chart's own manifest", maxMembers)
		}
		member := queue[fetched].oci()
		reader, err := repository.Fetch(ctx, member)
		if errors.Is(err, errdef.ErrNotFound) {
			current = manifest{} // A mirror may hold only some members.
			continue
		}
		if err == nil {
			current, err = readManifest(reader, member)
		}
		if err != nil {
			return descriptor{}, err
		}
	}
}

func isChartLayer(layer descriptor) bool {
	return (layer.MediaType == chartLayer || layer.MediaType == plainChartLayer) && layer.Digest.Validate() == nil
}
