package helm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"math"
	"strings"

	loaderv3 "helm.sh/helm/v3/pkg/chart/loader"
	loaderv4 "helm.sh/helm/v4/pkg/chart/loader/archive"
)

// maxNesting is far more than any real chart has, and ends an archive that contains itself.
const maxNesting = 32

// ErrTooLarge reports an archive that unpacks to more than its limit.
var ErrTooLarge = errors.New("the chart is too large")

// Helm's own size limits are global, and start again for each packed subchart. They are switched off here, and
// measure enforces the limit instead.
func init() {
	loaderv3.MaxDecompressedChartSize, loaderv3.MaxDecompressedFileSize = math.MaxInt64, math.MaxInt64
	loaderv4.MaxDecompressedChartSize = math.MaxInt64
}

// measure returns the size of an archive with its subcharts unpacked, and keeps none of it in memory.
func measure(archive []byte, limit int64) (int64, error) {
	left := limit
	if !fits(bytes.NewReader(archive), &left, maxNesting) {
		return 0, ErrTooLarge
	}
	return limit - left, nil
}

// fits subtracts an archive's unpacked size from left, and reports whether it fits. It accepts a damaged archive,
// so that Helm's loader can say what is wrong with it.
func fits(archive io.Reader, left *int64, depth int) bool {
	const headerSize = 512
	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		return true
	}
	for files := tar.NewReader(unzipped); ; {
		header, err := files.Next()
		if err != nil {
			return true
		}
		if depth == 0 || header.Size > *left-headerSize {
			return false
		}
		*left -= headerSize + max(header.Size, 0)
		// Helm cleans a path before it looks at the extension.
		if strings.Contains(header.Name, ".tgz") && !fits(withoutBOM(files), left, depth-1) {
			return false
		}
	}
}

// withoutBOM drops a byte order mark, as Helm does from every file, even a packed subchart.
func withoutBOM(file io.Reader) io.Reader {
	start := make([]byte, len("\ufeff"))
	n, _ := io.ReadFull(file, start) // The next read meets the same error.
	return io.MultiReader(bytes.NewReader(bytes.TrimPrefix(start[:n], []byte("\ufeff"))), file)
}

// copyMetadata goes through JSON, from which Helm read the metadata, so neither step can fail.
func copyMetadata[T any](original *T) *T {
	copied := new(T)
	text, _ := json.Marshal(original)
	_ = json.Unmarshal(text, copied)
	return copied
}
