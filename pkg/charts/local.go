package charts

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// ReadLocal returns the chart in an archive or, packed, the one in a folder. It has no Version.
func ReadLocal(path string, options Options) (*Chart, error) {
	const advice = "name a chart's folder, or an archive that helm package has made"
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("there is no such file or folder; " + advice)
	} else if err != nil {
		return nil, err
	}
	limit := options.withDefaults().ArchiveBytes
	var archive []byte
	if info.IsDir() {
		archive, err = packFolder(path)
	} else {
		archive, err = readStart(path, limit+1)
	}
	if err != nil {
		return nil, err
	}
	chart, err := newChart(archive, "")
	if err != nil {
		return nil, errors.New("it is not a chart archive (.tgz); " + advice)
	}
	if int64(len(archive)) > limit {
		return nil, fmt.Errorf("the packed chart is larger than the limit of %s; make it smaller or raise --max-chart-size", messages.Size(limit))
	}
	return chart, nil
}

func readStart(path string, size int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	start, err := io.ReadAll(io.LimitReader(file, size))
	return start, errors.Join(err, file.Close())
}

// packFolder packs the files that Helm would, as they are, so that either version of Helm can load them.
func packFolder(path string) ([]byte, error) {
	// Helm would read the whole of a wrong folder before it missed this file.
	if _, err := os.Stat(filepath.Join(path, "Chart.yaml")); errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("the folder has no Chart.yaml; name the folder that has")
	}
	loaded, err := loader.LoadDir(path)
	if err != nil {
		return nil, fmt.Errorf("the chart cannot be loaded: %w; check it with helm lint", err)
	}
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	for _, file := range loaded.Raw {
		if err := files.WriteHeader(&tar.Header{Name: "chart/" + file.Name, Mode: 0o644, Size: int64(len(file.Data))}); err != nil {
			return nil, err
		}
		if _, err := files.Write(file.Data); err != nil {
			return nil, err
		}
	}
	err = errors.Join(files.Close(), zipped.Close())
	return archive.Bytes(), err
}
