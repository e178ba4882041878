package render_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/pkg/render"
)

func TestARunawayChartFailsAlone(t *testing.T) {
	const unpacked = "unpacks to more than the limit of 1 MiB; make it smaller or raise --max-chart-unpacked-size"
	half := string(packed(t, "sub", files{"zeros": strings.Repeat("0", 600<<10)}))
	for _, c := range []struct {
		reason  string
		content files
		want    string
		timeout time.Duration
	}{
		{"an endless loop", thing(endless), "time limit of 500ms", time.Second / 2},
		{"a string that doubles", thing(`{{ $s := "x" }}{{ range 40 }}{{ $s = print $s $s }}{{ end }}`), "memory limit of 128 MiB", 0},
		{"a huge list", thing(`{{ until 2000000000 | len }}`), "memory limit of 128 MiB", 0},
		{"template recursion", thing(`{{ define "d" }}{{ template "d" }}{{ end }}{{ template "d" }}`), "overflowed its stack", 0},
		{"tpl recursion", thing(`{{ $t := "{{ tpl . . }}" }}{{ tpl $t $t }}`), "memory limit of 128 MiB", 0},
		{"too much text", thing(`{{ repeat 5000 "x" }}`), "size limit of 4 KiB", 0},
		{"too many objects", thing("{{ range 3 }}\n---\n{apiVersion: v1, kind: X, metadata: {name: n{{ . }} }}{{ end }}"), "limit of 2 objects", 0},
		{"a large file", files{"zeros": strings.Repeat("0", 2<<20)}, unpacked, 0},
		{"subcharts that are large together", files{"charts/a.tgz": half, "charts/b.tgz": "\ufeff" + half}, unpacked, 0},
	} {
		t.Run(c.reason, func(t *testing.T) {
			bothSDKs(t, func(t *testing.T, v4 bool) {
				pool := newPool(t, render.PoolOptions{Limits: render.Limits{
					Timeout: c.timeout, MemoryBytes: 128 << 20, ChartBytes: 1 << 20, TextBytes: 4 << 10, Objects: 2,
				}})
				job := pool.Start("a", chartRequest(t, v4, c.content))
				_, err := job.Result()
				require.ErrorContains(t, err, c.want)
				assert.Same(t, job, pool.Start("a", chartRequest(t, v4, c.content)), "it is not run again")
			})
		})
	}
}

func TestAChartThatUnpacksToGigabytesIsRefused(t *testing.T) {
	// gzip reads members that follow each other as one stream, so a bomb is cheap to build.
	member := func(data []byte) []byte {
		var out bytes.Buffer
		zipped := gzip.NewWriter(&out)
		_, err := zipped.Write(data)
		require.NoError(t, errors.Join(err, zipped.Close()))
		return out.Bytes()
	}
	var head bytes.Buffer
	require.NoError(t, tar.NewWriter(&head).WriteHeader(&tar.Header{Name: "app/zeros", Size: 1 << 20}))
	bomb := bytes.Repeat(member(append(head.Bytes(), make([]byte, 1<<20)...)), 3000)
	pool := newPool(t, render.PoolOptions{Limits: render.Limits{MemoryBytes: 128 << 20}})
	bothSDKs(t, func(t *testing.T, v4 bool) {
		_, err := pool.Start("a", chartRequest(t, v4, files{"charts/bomb.tgz": string(bomb)})).Result()
		assert.ErrorContains(t, err, "limit of 100 MiB")
	})
}

func TestEndlessIncludesGiveAShortMessage(t *testing.T) {
	pool := newPool(t, render.PoolOptions{})
	bothSDKs(t, func(t *testing.T, v4 bool) {
		_, err := pool.Start("a", chartRequest(t, v4, thing(`{{ define "d" }}{{ include "d" . }}{{ end }}{{ include "d" . }}`))).Result()
		require.ErrorContains(t, err, "nested reference name: d")
		assert.Contains(t, err.Error(), "app/templates/thing.yaml:4")
		assert.Less(t, len(err.Error()), 1000)
	})
}
