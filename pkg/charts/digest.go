package charts

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/Masterminds/semver/v3"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"sigs.k8s.io/yaml"
)

// metadataBytes bounds what is unpacked in search of Chart.yaml, which Helm packs first.
const metadataBytes = mebibyte

// MismatchError says that the repository has the chart's version, but with other bytes than were asked for.
type MismatchError struct{ Wanted, Found string }

func (e *MismatchError) Error() string {
	return fmt.Sprintf("the repository has that version with the digest %s, not %s; publish the wanted archive again, "+
		"or move the Template on to the one that is there", e.Found, e.Wanted)
}

func (a *attempt) checkDigest(chart *Chart) error {
	if wanted := a.source.Digest; wanted != "" && wanted != chart.Digest && wanted != a.manifest {
		return &MismatchError{Wanted: wanted, Found: chart.Digest}
	}
	return nil
}

// pullReplaced looks for the wanted digest after its tag has moved on to another chart, since a registry keeps the
// earlier bytes until it collects its garbage. tagged is the chart that the tag names now.
func (a *attempt) pullReplaced(ctx context.Context, repository *remote.Repository, tagged *Chart) (*Chart, error) {
	archive, err := a.pullBlob(ctx, repository)
	// The digest may be a manifest's, which some registries serve as a blob too.
	if errors.Is(err, errdef.ErrNotFound) || json.Valid(archive) {
		archive, _, err = a.pull(ctx, repository, a.source.Digest)
	}
	if err != nil && !errors.Is(err, errNoVersion) {
		return nil, err
	}
	// A digest that was not updated along with the version must not silently keep the old chart.
	if err != nil || !isVersion(archive, tagged.Version) {
		return nil, &MismatchError{Wanted: a.source.Digest, Found: tagged.Digest}
	}
	return newChart(archive, tagged.Version)
}

func (a *attempt) pullBlob(ctx context.Context, repository *remote.Repository) ([]byte, error) {
	blob, reader, err := repository.Blobs().FetchReference(ctx, a.source.Digest)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	if most := a.options.archiveLimit(); blob.Size > most.bytes {
		return nil, most.exceeded
	}
	return content.ReadAll(reader, blob)
}

// isVersion reports whether an archive is a chart whose Chart.yaml has this version.
func isVersion(archive []byte, version string) bool {
	unpacked, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return false
	}
	files := tar.NewReader(io.LimitReader(unpacked, metadataBytes))
	for {
		header, err := files.Next()
		if err != nil {
			return false
		}
		if _, path, _ := strings.Cut(header.Name, "/"); path != "Chart.yaml" {
			continue
		}
		var metadata struct{ Version *semver.Version }
		text, err := io.ReadAll(io.LimitReader(files, metadataBytes))
		if err != nil || yaml.Unmarshal(text, &metadata) != nil || metadata.Version == nil {
			return false
		}
		wanted, err := semver.NewVersion(version)
		return err == nil && wanted.Equal(metadata.Version)
	}
}
