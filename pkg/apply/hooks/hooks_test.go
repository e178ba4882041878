package hooks

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
)

func parse(t *testing.T, text string) manifest.Document {
	t.Helper()
	documents, err := manifest.Parse([]byte(text), 0)
	require.NoError(t, err)
	return documents[0]
}

// prepareJobs takes each hook as "name:event,event".
func prepareJobs(t *testing.T, skip bool, specs ...string) *Hooks {
	t.Helper()
	var rendered []render.Hook
	for _, text := range specs {
		name, events, _ := strings.Cut(text, ":")
		document := parse(t, "{apiVersion: batch/v1, kind: Job, metadata: {name: "+name+"}}")
		rendered = append(rendered, render.Hook{Document: document, Events: strings.Split(events, ",")})
	}
	hooks, err := Prepare(rendered, skip, "home", discovery.Offline(nil))
	require.NoError(t, err)
	return hooks
}

func names(objects []*apply.Object) (found []string) {
	for _, o := range objects {
		found = append(found, o.ID.Name)
	}
	return found
}

func TestWhichHooksRun(t *testing.T) {
	specs := []string{"after:post-install", "both:pre-install,pre-upgrade,pre-delete", "check:test", "migrate:post-upgrade"}
	hooks := prepareJobs(t, false, specs...)
	assert.Equal(t, []string{"both", "after"}, names(hooks.Select(false).Objects()))
	assert.Equal(t, []string{"both", "migrate"}, names(hooks.Select(true).Objects()))
	assert.Equal(t, []string{"after", "both", "migrate"}, names(hooks.Enabled))
	assert.Equal(t, []string{"Job both (pre-delete)", "Job check (test)"}, hooks.Skipped)

	skipped := prepareJobs(t, true, specs...)
	assert.Empty(t, skipped.Select(false).Objects())
	assert.Empty(t, skipped.Enabled)
	assert.Len(t, skipped.Skipped, 4)
	assert.Equal(t, names(hooks.Objects), names(skipped.Objects), "what earlier runs made is still not pruned")
}

func TestARunIsAnInstallUntilOneHasCompleted(t *testing.T) {
	assert.Equal(t, Progress{Inputs: "b", Run: 2, Revision: 1, Retry: "r"}, (&Progress{Inputs: "a", Run: 1, Failure: "it failed"}).Next("b", "r"))
	assert.True(t, (&Progress{Complete: true}).Next("b", "").Upgrade)
	assert.True(t, (&Progress{Upgrade: true}).Next("b", "").Upgrade)
}

func TestOnlyAChangeOfInputsAfterAnInstallHasTheNextRevision(t *testing.T) {
	for reason, c := range map[string]struct {
		last          Progress
		same, changed int32
	}{
		"an unfinished install":           {Progress{Run: 3, Revision: 1}, 1, 1},
		"a completed install":             {Progress{Run: 3, Revision: 1, Complete: true}, 1, 2},
		"a failed upgrade":                {Progress{Upgrade: true, Revision: 4, Failure: "it failed"}, 4, 5},
		"an upgrade that was not counted": {Progress{Run: 7, Upgrade: true, Complete: true}, 1, 2},
	} {
		c.last.Inputs = "a"
		assert.Equal(t, []int32{c.same, c.changed}, []int32{c.last.RevisionOf("a"), c.last.RevisionOf("b")}, reason)
	}
}

func TestHowAHooksEndIsRecorded(t *testing.T) {
	running := Progress{Inputs: "a", Run: 2, Succeeded: 1}
	earlier := Progress{Inputs: "a", Run: 1}
	const complete = "status: {conditions: [{type: Complete, status: 'True'}]}"
	for _, c := range []struct {
		why, kind, metadata, status string
		madeBy                      Progress
		succeeded                   int32
		failure                     string
	}{
		{"a Job that still runs", "Job", "", "", running, 1, ""},
		{"a Job that completed", "Job", "", complete, running, 2, ""},
		{"a Job that failed", "Job", "", "status: {conditions: [{type: Failed, status: 'True', reason: DeadlineExceeded}]}", running, 1, "it failed (DeadlineExceeded)"},
		{"a Pod that succeeded", "Pod", "", "status: {phase: Succeeded}", running, 2, ""},
		{"a Pod that failed", "Pod", "", "status: {phase: Failed}", running, 1, "it failed"},
		{"one that was deleted early", "Job", "deletionTimestamp: '2025-01-01T00:00:00Z'", "", running, 1, "it was deleted before it finished"},
		{"one that its TTL is removing", "Job", "deletionTimestamp: '2025-01-01T00:00:00Z'", complete, running, 2, ""},
		{"an earlier run's, with equal inputs", "Job", "", complete, earlier, 1, ""},
	} {
		apiVersion := map[string]string{"Job": "batch/v1", "Pod": "v1"}[c.kind]
		u := parse(t, fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: a, %s}, %s}", apiVersion, c.kind, c.metadata, c.status)).Object
		u.SetAnnotations(map[string]string{annotationRun: c.madeBy.prefix() + "1"})
		progress := running
		progress.Note(object.Snapshot(u))
		assert.Equal(t, c.succeeded, progress.Succeeded, c.why)
		assert.Equal(t, c.failure, progress.Failure, c.why)
	}
}

func TestARetryStartsTheFailedEventOver(t *testing.T) {
	run := prepareJobs(t, false, "a:pre-install", "b:pre-install", "c:post-install", "d:post-install").Select(false)
	for failedAt, restartAt := range map[int32]int32{0: 0, 1: 0, 2: 2, 3: 2} {
		failed := Progress{Inputs: "in", Run: 1, Succeeded: failedAt, Failure: "it failed"}
		assert.Equal(t, failed, (&Runner{Run: run, Progress: &failed}).resumed(), "without a request it stays failed")
		assert.Equal(t, Progress{Inputs: "in", Run: 2, Retry: "again", Succeeded: restartAt}, (&Runner{Run: run, Progress: &failed, Retry: "again"}).resumed())
	}
}

func TestWhatAPreviewKnowsOfHooks(t *testing.T) {
	for _, c := range []struct {
		why       string
		progress  Progress
		retry     string
		forbidden int
		pre, post string
	}{
		{why: "nothing is wrong", forbidden: -1},
		{why: "a failed hook stays failed", progress: Progress{Failure: "it failed"}, forbidden: -1, pre: "pre-install hook Job home/a did not succeed: it failed"},
		{why: "unless a retry is asked for", progress: Progress{Failure: "it failed"}, retry: "again", forbidden: -1},
		{why: "a hook that cannot be created", forbidden: 1, post: "post-install hook Job home/b could not be created: forbidden"},
		{why: "one that has run no longer matters", progress: Progress{Succeeded: 1}, forbidden: 0},
		{why: "nor does any of a complete run", progress: Progress{Complete: true}, forbidden: 0},
	} {
		run := prepareJobs(t, false, "a:pre-install", "b:post-install").Select(false)
		if c.forbidden >= 0 {
			run.Objects()[c.forbidden].Err = errors.New("forbidden")
		}
		pre, post := (&Runner{Run: run, Progress: &c.progress, Retry: c.retry}).Preview()
		assert.Equal(t, []string{cmp.Or(c.pre, "<nil>"), cmp.Or(c.post, "<nil>")}, []string{fmt.Sprint(pre), fmt.Sprint(post)}, c.why)
	}
}
