package render

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/templateoperator/template-operator/pkg/render/helm"
	"github.com/templateoperator/template-operator/pkg/render/patch"
)

type (
	// Query holds the arguments of a chart's call of lookup.
	Query = helm.Query
	// SetValue is one --set or --set-string.
	SetValue = helm.SetValue
	// Hook is an object that a chart marks with helm.sh/hook.
	Hook = helm.Hook
)

// Helm is a chart, and what it needs beside the values that Request.Body renders.
type Helm struct {
	// Archive is the packed chart, which must not be changed. Caches know it by Digest alone.
	Archive []byte
	Digest  string
	V4      bool
	// ReleaseName defaults to the instance's name, cut and hashed past 53 characters.
	ReleaseName string
	// KubeVersion and APIVersions describe the cluster. Each defaults to Helm's own.
	KubeVersion string
	APIVersions []string
	// Identity names the user that Request.Lookup reads as. A render that used lookup is replayed only for the
	// same user.
	Identity string
	// Values is literal YAML, which the rendered values override. Set overrides both.
	Values string
	Set    []SetValue
	// Patches change what the chart has rendered, and are no part of its inputs. They must not be changed.
	Patches []patch.Spec
}

// chartTask is a snapshot of a Helm. Its large parts stay in the manager until a worker asks for them.
type chartTask struct {
	Digest      string     `json:"digest"`
	V4          bool       `json:"v4,omitempty"`
	Release     string     `json:"release"`
	KubeVersion string     `json:"kubeVersion,omitempty"`
	APIDigest   string     `json:"apiDigest"`
	Identity    string     `json:"identity,omitempty"`
	Values      string     `json:"values,omitempty"`
	Set         []SetValue `json:"set,omitempty"`

	archive []byte
	apis    *apiList
	lookup  func(context.Context, Query) ([]byte, error)
	// usedLookup is set once the chart has called lookup.
	usedLookup bool
	history    func(inputs string) History
	// readHistory is set once the worker has asked for the history.
	readHistory *historyRead
}

func newChartTask(req Request) *chartTask {
	h := req.Helm
	c := &chartTask{
		Digest: h.Digest, V4: h.V4, Release: h.ReleaseName, KubeVersion: h.KubeVersion, Identity: h.Identity,
		Values: h.Values, Set: slices.Clone(h.Set), archive: h.Archive, apis: listAPIs(h.APIVersions), lookup: req.Lookup,
		history: req.history,
	}
	c.APIDigest = c.apis.digest
	if c.Digest == "" {
		c.Digest = fmt.Sprintf("sha256:%x", sha256.Sum256(h.Archive))
	}
	if c.Release == "" {
		c.Release = helm.ReleaseName(req.Instance.Name)
	}
	return c
}

// answer responds to a worker's question. It runs in the manager.
func (c *chartTask) answer(ctx context.Context, q question) ([]byte, error) {
	switch {
	case q.Archive:
		return c.archive, nil
	case q.APIVersions:
		return json.Marshal(c.apis.sorted)
	case q.History != "":
		c.readHistory = &historyRead{inputs: q.History, answer: c.history(q.History)}
		return json.Marshal(c.readHistory.answer)
	}
	c.usedLookup = true
	if c.lookup == nil {
		return nil, nil
	}
	return c.lookup(ctx, q.Lookup)
}

// apiList is a cluster's API versions.
type apiList struct {
	given, sorted []string
	digest        string
}

// lastAPIs caches the last list, so that it is sorted and hashed only when discovery changes.
var lastAPIs atomic.Pointer[apiList]

func listAPIs(versions []string) *apiList {
	if len(versions) == 0 {
		return &apiList{}
	}
	if last := lastAPIs.Load(); last != nil && slices.Equal(last.given, versions) {
		return last
	}
	list := &apiList{given: slices.Clone(versions), sorted: slices.Compact(slices.Sorted(slices.Values(versions)))}
	sum := sha256.Sum256([]byte(strings.Join(list.sorted, "\n")))
	list.digest = hex.EncodeToString(sum[:])
	lastAPIs.Store(list)
	return list
}
