// Package helm has real Helm 3 and Helm 4 install, upgrade and uninstall a chart beside the operator, on one
// control plane, and compares the objects that result.
package helm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/tests/framework"
)

func TestMain(m *testing.M) { framework.Main(m, framework.Config{}) }

const flags = `"{{ .Values.stage }} {{ .Chart.Version }} {{ .Release.IsInstall }} {{ .Release.IsUpgrade }} {{ .Release.Revision }}"`

func hook(name, events, policy string) string {
	return fmt.Sprintf("name: %s, annotations: {helm.sh/hook: %q, helm.sh/hook-delete-policy: %q}", name, events, policy)
}

// job has a label, since the server gives a Job that has none those of its pods, and our marks are labels.
func job(metadata string) string {
	return framework.Manifest("Job", metadata+", labels: {app: hook}", "spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: hook}]}}}")
}

func when(condition, manifests string) string {
	return "{{ if " + condition + " }}\n" + manifests + "{{ end }}\n"
}

const (
	replaced = "before-hook-creation"
	password = "pw-{{ randAlphaNum 16 }}"
)

// widgetCRD has an annotation, since an empty map would make Helm 4's apply conflict with the test's.
var widgetCRD = framework.CRD("Widget", "of: chart")

var chart = framework.ChartFiles{
	"crds/widget.yaml":      widgetCRD,
	"templates/widget.yaml": when(`.Capabilities.APIVersions.Has "$NS.example.com/v1/Widget"`, framework.Manifest("Widget", "name: web", "spec: {flags: "+flags+"}")),
	"templates/web.yaml": framework.ConfigMap("flags", flags) + framework.Deployment("name: web", "web", 1, "[{name: web, image: 'web:{{ .Chart.Version }}'}]") +
		when(".Release.IsInstall", framework.ConfigMaps("install-only")) + when(".Release.IsUpgrade", framework.ConfigMaps("upgrade-only")),
	"templates/passwords.yaml": framework.ConfigMap("new-each-time", password) + framework.ConfigMap("looked-up",
		`{{ if .Release.IsUpgrade }}{{ (lookup "v1" "ConfigMap" .Release.Namespace "looked-up").data.key }}{{ else }}`+password+"{{ end }}"),
	"templates/kept.yaml": framework.ConfigMaps("kept, annotations: {helm.sh/resource-policy: ' Keep'}") +
		when(`eq .Values.stage "first"`, framework.ConfigMaps("kept-early, annotations: {helm.sh/resource-policy: keep}")),
	"templates/hooks.yaml": job(hook("migrate", "pre-install,pre-upgrade", replaced)) + job(hook("cleaned", "post-install,post-upgrade", "hook-succeeded")) +
		when(".Release.IsUpgrade", job(hook("'upgrade-{{ .Release.Revision }}'", "pre-upgrade", replaced))) +
		when(`not (lookup "v1" "ConfigMap" .Release.Namespace "once")`,
			framework.Manifest("ConfigMap", hook("once", "pre-install,pre-upgrade", replaced), "data: {key: '"+password+"'}")) +
		"---\n{apiVersion: v1, kind: Pod, metadata: {labels: {number: 1}, annotations: {helm.sh/hook: test}}}\n",
	"templates/same-name.yaml": framework.ConfigMap("both", "ordinary") +
		framework.Manifest("ConfigMap", hook("both", "post-install", replaced), "data: {key: hook, more: hook}"),
}

func TestInstallUpgradeAndUninstallGiveWhatHelmGives(t *testing.T) {
	t.Parallel()
	for sdk, newHelm := range map[string]func(*framework.Namespace) installer{
		"v3": func(ns *framework.Namespace) installer { return helm3{ns} },
		"v4": func(ns *framework.Namespace) installer { return helm4{ns} },
	} {
		t.Run(sdk, func(t *testing.T) {
			ours, theirs := newSide(framework.Parallel(t)), newSide(framework.NewNamespace(t))
			ours.installer, theirs.installer = newOperator(ours.Namespace, sdk), newHelm(theirs.Namespace)
			ours.Grant("apiextensions.k8s.io", "customresourcedefinitions")
			ours.Grant(framework.WidgetGroup, "widgets")
			// Helm reads discovery as soon as its CRD is established, which may be before the kind is listed there.
			theirs.Apply(widgetCRD)
			awaitListedWidgets(theirs.Namespace)

			for i, step := range []struct {
				version, stage string
				objects        int
			}{{"1.0.0", "first", 11}, {"1.0.0", "second", 12}, {"2.0.0", "second", 13}} {
				for _, s := range []*side{ours, theirs} {
					s.deploy(i == 0, step.version, s.archive(step.version), step.stage)
				}
				want := theirs.objects()
				assert.Len(t, want, step.objects)
				assert.Equal(t, want, ours.objects(), "revision %d", i+1)
				assert.Equal(t, theirs.jobsRun(), ours.jobsRun(), "revision %d", i+1)
			}
			assert.Len(t, ours.jobsRun(), 8)

			ours.uninstall()
			theirs.uninstall()
			want := theirs.objects()
			// The one intended difference: Helm leaves its hooks behind, and teardown removes them.
			for _, left := range []string{"ConfigMap/once", "Job/migrate", "Job/upgrade-2", "Job/upgrade-3"} {
				assert.Contains(t, want, left)
				delete(want, left)
			}
			assert.ElementsMatch(t, []string{"ConfigMap/kept", "ConfigMap/kept-early"}, slices.Collect(maps.Keys(want)))
			assert.Equal(t, want, ours.objects())
		})
	}
}

// side is one installer with its namespace.
type side struct {
	*framework.Namespace
	installer
	archives map[string][]byte
	// aliases numbers the random values, UIDs included, in the order in which they were first seen. Two sides
	// then look alike only if they keep and replace the same objects and passwords.
	aliases map[string]string

	mu   sync.Mutex
	jobs []string
}

func newSide(ns *framework.Namespace) *side {
	s := &side{Namespace: ns, archives: map[string][]byte{}, aliases: map[string]string{}}
	watcher, err := client.NewWithWatch(framework.Cluster.Admin, client.Options{})
	require.NoError(ns.T, err)
	jobs, err := watcher.Watch(ns.T.Context(), &batchv1.JobList{}, client.InNamespace(ns.Name), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	require.NoError(ns.T, err)
	var running sync.WaitGroup
	running.Go(func() {
		for event := range jobs.ResultChan() {
			if job, ok := event.Object.(*batchv1.Job); ok && event.Type == watch.Added {
				s.finish(job)
			}
		}
	})
	ns.T.Cleanup(running.Wait)
	return s
}

// finish does what the Job controller would.
func (s *side) finish(job *batchv1.Job) {
	s.mu.Lock()
	s.jobs = append(s.jobs, job.Name)
	s.mu.Unlock()
	err := framework.Cluster.Client.Status().Patch(s.T.Context(), job, client.RawPatch(types.MergePatchType, []byte(framework.JobComplete)))
	if !errors.Is(err, context.Canceled) {
		assert.NoError(s.T, err)
	}
}

// jobsRun names every Job that was created, in order.
func (s *side) jobsRun() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.jobs)
}

// archive packs each version once, since other bytes would be another chart.
func (s *side) archive(version string) []byte {
	if s.archives[version] == nil {
		s.archives[version] = s.Pack(version, chart)
	}
	return s.archives[version]
}

var random = regexp.MustCompile(`pw-\w{16}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// objects returns the YAML of each live object, without what tells the two sides apart.
func (s *side) objects() map[string]string {
	found := map[string]string{}
	for _, kind := range []string{"ConfigMap", "Deployment", "Job", "Widget"} {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(s.Object(kind, "any").Stub().GroupVersionKind())
		require.NoError(s.T, framework.Cluster.Client.List(s.T.Context(), list, client.InNamespace(s.Name)))
		for _, u := range list.Items {
			if u.GetName() == "kube-root-ca.crt" {
				continue
			}
			delete(u.Object, "status")
			u.Object["metadata"] = map[string]any{
				"name": u.GetName(), "uid": u.GetUID(), "labels": unmarked(u.GetLabels()), "annotations": unmarked(u.GetAnnotations()),
			}
			text, err := yaml.Marshal(u.Object)
			require.NoError(s.T, err)
			found[kind+"/"+u.GetName()] = random.ReplaceAllStringFunc(strings.ReplaceAll(string(text), s.Name, "$NS"), s.alias)
		}
	}
	return found
}

func (s *side) alias(value string) string {
	if s.aliases[value] == "" {
		s.aliases[value] = fmt.Sprint("random-", len(s.aliases))
	}
	return s.aliases[value]
}

var marks = regexp.MustCompile(`^(` + inventory.Prefix + `|meta.helm.sh/|helm.sh/hook|app.kubernetes.io/managed-by)`)

// unmarked leaves out the keys by which Helm and the operator know their objects and hooks.
func unmarked(metadata map[string]string) map[string]string {
	kept := map[string]string{}
	for key, value := range metadata {
		if !marks.MatchString(key) {
			kept[key] = value
		}
	}
	return kept
}
