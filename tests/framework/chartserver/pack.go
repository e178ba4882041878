package chartserver

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Pack makes a chart archive from files, whose paths are relative to the chart's folder, such as
// "templates/service.yaml". It adds a minimal Chart.yaml if there is none. Equal input gives equal bytes.
func Pack(name, version string, files map[string]string) ([]byte, error) {
	all := map[string]string{"Chart.yaml": fmt.Sprintf("apiVersion: v2\nname: %q\nversion: %q\n", name, version)}
	maps.Copy(all, files)

	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	folder := tar.NewWriter(zipped)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		err := folder.WriteHeader(&tar.Header{Name: name + "/" + path, Mode: 0o644, Size: int64(len(all[path]))})
		if err == nil {
			_, err = folder.Write([]byte(all[path]))
		}
		if err != nil {
			return nil, fmt.Errorf("packing %s: %w", path, err)
		}
	}
	if err := errors.Join(folder.Close(), zipped.Close()); err != nil {
		return nil, fmt.Errorf("packing %s: %w", name, err)
	}
	return archive.Bytes(), nil
}

// Bomb returns an archive of a few MiB that unpacks to 3 GiB. gzip reads members that follow each other
// as one stream.
func Bomb() []byte {
	var member bytes.Buffer
	zipped := gzip.NewWriter(&member)
	file := tar.NewWriter(zipped)
	// A buffer takes every write.
	_ = file.WriteHeader(&tar.Header{Name: "bomb/zeros", Size: 1 << 20})
	_, _ = file.Write(make([]byte, 1<<20))
	_ = zipped.Close()
	return bytes.Repeat(member.Bytes(), 3<<10)
}
