package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/templateoperator/template-operator/pkg/render/generated"
	"github.com/templateoperator/template-operator/pkg/render/helm"
)

// chartOutput is a chart's render. Records hold its JSON, so its old fields must stay readable.
type chartOutput struct {
	Documents []document `json:"documents,omitempty"`
	Hooks     []hook     `json:"hooks,omitempty"`
	Warnings  []string   `json:"warnings,omitempty"`
}

type storedRender struct {
	chartOutput
	// Asked holds those of the render's capabilities that the chart could have asked about.
	Asked helm.Capabilities `json:"asked"`
}

// renderOrReplay keeps a chart's output stable, by replaying a stored render while its inputs are unchanged. Helm
// 3 takes no custom functions, so a chart's generators cannot be recorded one by one as a Go template's are.
func (r *chartRun) renderOrReplay(inputs string) (*chartOutput, error) {
	r.store.ReturnTo(r.storeKey(inputs, false), r.storeKey(inputs, true))
	if err := r.chooseRelease(inputs); err != nil {
		return nil, err
	}
	var stored storedRender
	key := r.storeKey(inputs, false)
	found, err := r.store.Replay(key, &stored)
	if !found && err == nil {
		key = r.storeKey(inputs, true)
		found, err = r.store.Replay(key, &stored)
	}
	if err != nil {
		return nil, err
	}
	if found && isSameCluster(stored.Asked, r.asked()) {
		return &stored.chartOutput, nil
	}
	if found && r.rendersAsBefore(stored.Asked) {
		return &stored.chartOutput, r.keep(key, &stored.chartOutput, r.store.RenderSensitive())
	}
	if r.lookups.fatal != nil {
		// A failed lookup ended the comparison, and that must not generate new passwords.
		return nil, r.lookups.fatal
	}
	r.store.DropRender()
	if err := r.upgradeToKeepLookups(); err != nil {
		return nil, err
	}
	out, err := r.renderAndStore(inputs)
	if err == nil {
		r.recordRelease(out)
	}
	return out, err
}

// storeKey is the digest of the inputs for which a stored render is valid. It includes the user that reads the
// cluster only if the chart used lookup.
func (r *chartRun) storeKey(inputs string, usedLookup bool) string {
	reader := "*"
	if usedLookup {
		reader = r.Chart.Identity
	}
	return generated.Digest(inputs, r.Inputs.Namespace, reader, strconv.FormatBool(r.Chart.V4))
}

func (r *chartRun) renderAndStore(inputs string) (*chartOutput, error) {
	out, err := r.render(r.cluster)
	if err != nil {
		return nil, err
	}
	stability := r.chart.Stability(r.values)
	needed := len(r.lookups.answers) > 0
	again := out
	if stability != helm.Deterministic {
		again, err = r.render(r.cluster)
		needed = needed || err != nil || !reflect.DeepEqual(out, again)
	}
	if !needed && stability != helm.MayVary {
		return out, nil
	}
	// If the chart only might vary, a render that is too large to store is not an error.
	err = r.keep(r.storeKey(inputs, len(r.lookups.answers) > 0), out, generated.Sensitive{Secrets: r.secretsOf(out), Random: r.randomValues(out, again)})
	if err != nil && (needed || !errors.Is(err, generated.ErrRenderTooLarge)) {
		return nil, err
	}
	return out, nil
}

func (r *chartRun) asked() helm.Capabilities { return r.chart.Asked(r.values, r.cluster) }

func (r *chartRun) keep(key string, out *chartOutput, sensitive generated.Sensitive) error {
	return r.store.KeepRender(key, storedRender{chartOutput: *out, Asked: r.asked()}, sensitive)
}

// isSameCluster compares two sets of capabilities, and ignores the patch version of Kubernetes.
func isSameCluster(a, b helm.Capabilities) bool {
	minor := func(version string) []string {
		parts := strings.Split(version, ".")
		return parts[:min(2, len(parts))]
	}
	return slices.Equal(minor(a.KubeVersion), minor(b.KubeVersion)) && slices.Equal(a.APIVersions, b.APIVersions)
}

// rendersAsBefore reports whether the chart renders the same with today's capabilities as with the stored ones. It
// renders twice with the stored ones to learn which values are random, and ignores those.
func (r *chartRun) rendersAsBefore(before helm.Capabilities) bool {
	asked := r.asked()
	unasked := slices.DeleteFunc(slices.Clone(r.cluster.APIVersions), func(entry string) bool {
		_, found := slices.BinarySearch(asked.APIVersions, entry)
		return found
	})
	before.APIVersions = slices.Sorted(slices.Values(append(unasked, before.APIVersions...)))
	if asked.KubeVersion == "" {
		before.KubeVersion = r.cluster.KubeVersion
	}
	// The current capabilities go in the middle, so that a clock tick also makes the other two renders differ.
	var renders [3][]any
	for i, capabilities := range []helm.Capabilities{before, r.cluster, before} {
		out, err := r.render(capabilities)
		if err != nil {
			return false
		}
		renders[i] = out.objects()
	}
	return matchesStableParts(renders[1], renders[0], renders[2])
}

// matchesStableParts reports whether value equals first wherever first and second are equal.
func matchesStableParts(value, first, second any) bool {
	if reflect.DeepEqual(first, second) {
		return reflect.DeepEqual(value, first)
	}
	switch a := first.(type) {
	case map[string]any:
		v, _ := value.(map[string]any)
		b, _ := second.(map[string]any)
		for key := range a {
			if _, steady := b[key]; steady && !matchesStableParts(v[key], a[key], b[key]) {
				return false
			}
		}
		return len(v) == len(a)
	case []any:
		v, _ := value.([]any)
		b, _ := second.([]any)
		for i := range min(len(v), len(a), len(b)) {
			if !matchesStableParts(v[i], a[i], b[i]) {
				return false
			}
		}
		return len(v) == len(a)
	default:
		return true
	}
}

func (o *chartOutput) all() []document {
	all := slices.Clone(o.Documents)
	for _, h := range o.Hooks {
		all = append(all, h.document)
	}
	return all
}

func (o *chartOutput) objects() (objects []any) {
	for _, d := range o.all() {
		var object any
		_ = json.Unmarshal(d.Object, &object) // It was encoded a moment ago.
		objects = append(objects, object)
	}
	return objects
}

// secretsOf returns what a replay will need masked: the data of its Secrets, and what lookup read.
func (r *chartRun) secretsOf(out *chartOutput) (secrets []string) {
	var text []byte
	for _, d := range out.all() {
		text = append(text, d.Object...)
		var head struct{ APIVersion, Kind string }
		if json.Unmarshal(d.Object, &head) == nil && head.APIVersion == "v1" && head.Kind == "Secret" {
			secrets = append(secrets, secretValues(d.Object)...)
		}
	}
	return append(secrets, r.lookups.secretsFor(text)...)
}

// randomValues returns the values in a render's Secrets that the chart has drawn: those that another render, if it
// did not fail, has otherwise, and those of the stored render that it has looked up.
func (r *chartRun) randomValues(out, again *chartOutput) (random []string) {
	stored := r.store.RenderSensitive().Random
	other := secretData(cmp.Or(again, out).all(), "")
	for key, value := range secretData(out.all(), "") {
		if value != other[key] || slices.Contains(stored, value) {
			random = append(random, value)
		}
	}
	// A URL is not drawn, but the password in it. The URL may change while the password stays.
	return slices.DeleteFunc(slices.Clone(random), func(value string) bool {
		return slices.ContainsFunc(random, func(part string) bool {
			return part != value && !generated.Guessable(part) && strings.Contains(value, part)
		})
	})
}
