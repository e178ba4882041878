package render_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/pkg/render"
)

const endless = "{{ range 1000000000000 }}{{ end }}"

// TestMain lets the test binary play a worker, or a manager, that logs its workers' ids to a file.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "worker" && os.Args[1] != "manager" {
		os.Exit(m.Run())
	}
	if os.Args[1] == "manager" {
		pool := render.NewPool(render.PoolOptions{Command: []string{os.Args[0], "worker", os.Args[2]}})
		_, err := pool.Start("a", render.Request{Body: endless}).Result()
		panic(err)
	}
	log, err := os.OpenFile(os.Args[2], os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil || len(os.Environ()) > 0 {
		os.Exit(1)
	}
	fmt.Fprintln(log, os.Getpid())
	if render.ServeWorker(io.TeeReader(os.Stdin, workLog{log}), os.Stdout) != nil {
		os.Exit(1)
	}
}

// workLog notes when a worker has been sent the endless template.
type workLog struct{ io.Writer }

func (l workLog) Write(data []byte) (int, error) {
	if strings.Contains(string(data), endless) {
		fmt.Fprintln(l.Writer, "ordered")
	}
	return len(data), nil
}

type testPool struct {
	*render.Pool
	t   *testing.T
	log string
}

func newPool(t *testing.T, options render.PoolOptions) testPool {
	log := filepath.Join(t.TempDir(), "workers")
	options.Command = []string{os.Args[0], "worker", log}
	pool := render.NewPool(options)
	t.Cleanup(pool.Close)
	return testPool{pool, t, log}
}

// workers returns the ids of all the workers ever started.
func (p testPool) workers() []int {
	text, _ := os.ReadFile(p.log) // The first worker creates it.
	var ids []int
	for line := range strings.FieldsSeq(string(text)) {
		if id, err := strconv.Atoi(line); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

func (p testPool) endlessRenders() int {
	text, _ := os.ReadFile(p.log) // The first worker creates it.
	return strings.Count(string(text), "ordered")
}

func (p testPool) mustRender(tenant string, req render.Request) *render.Result {
	p.t.Helper()
	result, err := p.Start(tenant, req).Result()
	require.NoError(p.t, err)
	return result
}

func isDone(job *render.Job) bool {
	select {
	case <-job.Done():
		return true
	default:
		return false
	}
}

func isGone(id int) bool { return syscall.Kill(id, 0) != nil }

func waitFor(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, time.Minute, 5*time.Millisecond)
}

func TestValuesAndErrorsCrossTheProcessBoundary(t *testing.T) {
	pool := newPool(t, render.PoolOptions{})
	result := pool.mustRender("a", render.Request{
		Body: header + `out: {{ range .parameters.list }}{{ kindOf . }} {{ end }}{{ b64enc .parameters.binary }} {{ .parameters.big }}`,
		Parameters: values{
			"list": []any{"", false, int64(0), 1.0, nil, []any{}, values{}}, "binary": "\xff\x00", "big": int64(9007199254740993),
		},
	})
	assert.Equal(t, "string bool int64 float64 invalid slice map /wA= 9007199254740993", objects(t, result)[0]["out"])

	_, err := pool.Start("a", untrusted("out: {{ $v }}", "x\nevil: 1")).Result()
	var injection *render.InjectionError
	require.ErrorAs(t, err, &injection)
	assert.Equal(t, []string{"v"}, injection.Parameters)
	assert.Len(t, pool.workers(), 1, "the worker is reused")
}

func TestARunawayTemplateFailsAlone(t *testing.T) {
	const memory = "memory limit of 128 MiB; look for a value that keeps growing or raise --render-memory"
	for _, c := range []struct {
		reason, body, want string
		timeout            time.Duration
	}{
		{"an endless loop", endless, "time limit of 1s; look for an endless loop or raise --render-timeout", time.Second},
		{"a string that doubles", `{{ $s := "x" }}{{ range 40 }}{{ $s = print $s $s }}{{ end }}`, memory, 0},
		{"one huge string", `{{ repeat 4000000000 "x" | len }}`, memory, 0},
		{"a huge list", `{{ until 2000000000 | len }}`, memory, 0},
		{"a map that holds itself", `{{ $d := dict }}{{ set $d "d" $d }}`, "overflowed its stack", 0},
	} {
		t.Run(c.reason, func(t *testing.T) {
			pool := newPool(t, render.PoolOptions{Limits: render.Limits{Timeout: c.timeout, MemoryBytes: 128 << 20}})
			job := pool.Start("a", render.Request{Body: c.body})
			_, err := job.Result()
			require.ErrorContains(t, err, c.want)
			assert.False(t, render.IsTransient(err))
			assert.True(t, isGone(pool.workers()[0]))
			for range 2 {
				assert.Same(t, job, pool.Start("a", render.Request{Body: c.body}), "it is not run again")
			}
			assert.Len(t, objects(t, pool.mustRender("a", render.Request{Body: header})), 1)
		})
	}
}

func TestGarbageDoesNotCountAsMemory(t *testing.T) {
	pool := newPool(t, render.PoolOptions{Limits: render.Limits{MemoryBytes: 128 << 20}})
	result := pool.mustRender("a", render.Request{Body: header + `{{ range 500 }}{{ $_ := repeat 1000000 "x" }}{{ end }}`})
	assert.Len(t, objects(t, result), 1)
}

func TestALimitFailureIsRetriedAfterTheBackoff(t *testing.T) {
	pool := newPool(t, render.PoolOptions{Limits: render.Limits{TextBytes: 1}, LimitBackoff: time.Millisecond})
	job := pool.Start("a", render.Request{Body: header})
	<-job.Done()
	waitFor(t, func() bool { return pool.Start("a", render.Request{Body: header}) != job })
}

func TestOneTenantCannotHoldEveryWorker(t *testing.T) {
	pool := newPool(t, render.PoolOptions{Limits: render.Limits{Timeout: time.Hour}})
	var stuck []*render.Job
	for i := range 50 {
		stuck = append(stuck, pool.Start("greedy", render.Request{Body: endless, Nonce: strconv.Itoa(i)}))
	}
	assert.Same(t, stuck[7], pool.Start("greedy", render.Request{Body: endless, Nonce: "7"}), "equal requests share a job")
	pool.mustRender("other", render.Request{Body: header})

	pool.Close()
	for _, job := range append(stuck, pool.Start("late", render.Request{})) {
		_, err := job.Result()
		assert.True(t, render.IsTransient(err))
	}
	for _, id := range pool.workers() {
		assert.True(t, isGone(id))
	}
}

func TestSeveralTenantsCannotHoldEveryWorkerEither(t *testing.T) {
	pool := newPool(t, render.PoolOptions{Workers: 3, Limits: render.Limits{Timeout: time.Hour}})
	var stuck []*render.Job
	for i := range 20 {
		stuck = append(stuck, pool.Start(fmt.Sprint("greedy-", i%2), render.Request{Body: endless, Nonce: strconv.Itoa(i)}))
	}
	for round := range 2 {
		waitFor(t, func() bool { return pool.endlessRenders() >= 3+round })
		pool.mustRender("other", render.Request{Body: header, Nonce: fmt.Sprint("round-", round)})
	}
	assert.False(t, slices.ContainsFunc(stuck, isDone), "making way is no failure")

	pool.Close()
	for _, job := range stuck {
		_, err := job.Result()
		assert.True(t, render.IsTransient(err))
	}
}

func TestAPreemptedRenderRunsAgain(t *testing.T) {
	pool := newPool(t, render.PoolOptions{Workers: 2, Limits: render.Limits{Timeout: time.Hour}})
	pool.Start("greedy", render.Request{Body: endless})
	waitFor(t, func() bool { return pool.endlessRenders() == 1 })
	var asked atomic.Int32
	req := chartRequest(t, false, thing(`{{ lookup "v1" "ConfigMap" "team" "a" | len }}`))
	req.Lookup = func(ctx context.Context, _ render.Query) ([]byte, error) {
		if asked.Add(1) == 1 {
			<-ctx.Done()
		}
		return nil, ctx.Err()
	}
	slow := pool.Start("slow", req)
	waitFor(t, func() bool { return asked.Load() == 1 })
	pool.mustRender("quick", render.Request{Body: header})

	result, err := slow.Result()
	require.NoError(t, err)
	assert.EqualValues(t, 0, outOf(t, result))
}

func TestAPreemptedRenderIsDroppedIfNobodyWantsIt(t *testing.T) {
	pool := newPool(t, render.PoolOptions{Workers: 2, Limits: render.Limits{Timeout: time.Hour}})
	pool.Start("greedy", render.Request{Body: endless})
	waitFor(t, func() bool { return pool.endlessRenders() == 1 })
	deleted := pool.Start("careless", render.Request{Body: endless, Nonce: "deleted", Requester: "deleted"})
	waitFor(t, func() bool { return pool.endlessRenders() == 2 })
	pool.Withdraw("deleted")
	pool.mustRender("quick", render.Request{Body: header})

	_, err := deleted.Result()
	assert.ErrorContains(t, err, "no longer wanted")
}

func TestAQuickTenantOvertakesASlowOne(t *testing.T) {
	pool := newPool(t, render.PoolOptions{Workers: 1, Limits: render.Limits{Timeout: 2 * time.Second}})
	pool.Start("slow", render.Request{Body: endless})
	second := pool.Start("slow", render.Request{Body: endless, Nonce: "second"})
	var last *render.Job
	for i := range 3 {
		last = pool.Start("quick", render.Request{Body: header, Nonce: strconv.Itoa(i)})
	}
	<-last.Done()
	assert.False(t, isDone(second))
}

func TestAJobThatNobodyWantsIsDropped(t *testing.T) {
	pool := newPool(t, render.PoolOptions{Workers: 1, Limits: render.Limits{Timeout: time.Hour}})
	running := pool.Start("a", render.Request{Body: endless, Requester: "running"})
	replaced := pool.Start("a", render.Request{Body: endless + "1", Requester: "editor"})
	shared := pool.Start("a", render.Request{Body: endless + "2", Requester: "editor"})
	pool.Start("a", render.Request{Body: endless + "2", Requester: "webhook"})
	anonymous := pool.Start("a", render.Request{Body: endless + "3"})
	pool.Start("a", render.Request{Body: endless + "3", Requester: "passer-by"})
	require.True(t, isDone(replaced))
	_, err := replaced.Result()
	assert.True(t, render.IsTransient(err))

	for _, requester := range []string{"running", "webhook", "passer-by", ""} {
		pool.Withdraw(requester)
	}
	assert.False(t, isDone(running) || isDone(shared) || isDone(anonymous))
	pool.Withdraw("editor")
	assert.True(t, isDone(shared))
}

func TestAFirstRenderOvertakesItsTenantsBacklog(t *testing.T) {
	pool := newPool(t, render.PoolOptions{Workers: 1, Limits: render.Limits{Timeout: time.Second}})
	var backlog *render.Job
	for i := range 20 {
		backlog = pool.Start("a", render.Request{Body: endless, Nonce: strconv.Itoa(i)})
	}
	pool.mustRender("a", render.Request{Body: header, First: true})
	assert.False(t, isDone(backlog))
}

func TestAResultWaitsForItsCaller(t *testing.T) {
	pool := newPool(t, render.PoolOptions{CacheBytes: 2000})
	for reason, body := range map[string]string{
		"pushed out by later results": header,
		"larger than the cache":       header + `out: {{ repeat 5000 "x" }}`,
	} {
		job := pool.Start("a", render.Request{Body: body})
		<-job.Done()
		for i := range 5 {
			pool.mustRender("a", render.Request{Body: header, Nonce: reason + strconv.Itoa(i)})
		}
		assert.Same(t, job, pool.Start("a", render.Request{Body: body}), reason)
		assert.NotSame(t, job, pool.Start("a", render.Request{Body: body}), "once collected, it takes no memory: "+reason)
	}
}

func TestOnlyAnInstancesLatestRenderIsKept(t *testing.T) {
	pool := newPool(t, render.PoolOptions{})
	old, neighbours := render.Request{Body: header, Nonce: "one"}, render.Request{Body: header, Nonce: "other"}
	first, second := pool.mustRender("a", old), pool.mustRender("a", neighbours)
	pool.mustRender("a", render.Request{Body: header + "changed: true", Nonce: old.Nonce})
	assert.Same(t, second, pool.mustRender("a", neighbours))
	assert.NotSame(t, first, pool.mustRender("a", old))
}

func TestGeneratedValuesAreCachedForTheirInstanceOnly(t *testing.T) {
	pool := newPool(t, render.PoolOptions{})
	req := render.Request{Body: secret("a", password), Nonce: "first"}
	first := pool.mustRender("a", req)
	assert.Same(t, first, pool.mustRender("a", req))
	req.Generated = first.Generated
	assert.Same(t, first, pool.mustRender("a", req), "the follow-up request needs no render")
	assert.NotEqual(t, objects(t, first), objects(t, pool.mustRender("a", render.Request{Body: req.Body, Nonce: "second"})))
}

func TestAWorkerThatCannotStartIsTransient(t *testing.T) {
	for reason, command := range map[string][]string{
		"no such file":     {filepath.Join(t.TempDir(), "missing")},
		"it exits at once": {os.Args[0], "worker", t.TempDir()},
	} {
		pool := render.NewPool(render.PoolOptions{Command: command})
		job := pool.Start("a", render.Request{Body: header})
		_, err := job.Result()
		assert.True(t, render.IsTransient(err), reason)
		assert.Same(t, job, pool.Start("a", render.Request{Body: header}), "the caller collects the failure")
		assert.NotSame(t, job, pool.Start("a", render.Request{Body: header}), "and then retries")
		pool.Close()
	}
}

func TestADeadWorkerIsReplaced(t *testing.T) {
	pool := newPool(t, render.PoolOptions{})
	pool.mustRender("a", render.Request{Body: header})
	require.NoError(t, syscall.Kill(pool.workers()[0], syscall.SIGKILL))
	pool.mustRender("a", render.Request{Body: header, Nonce: "next"})
	assert.Len(t, pool.workers(), 2)
}

func TestIdleWorkersExitButForTheLast(t *testing.T) {
	pool := newPool(t, render.PoolOptions{IdleTimeout: time.Millisecond})
	pool.mustRender("a", render.Request{Body: header})
	// A render that is held up makes the pool start a second worker.
	first := pool.workers()[0]
	require.NoError(t, syscall.Kill(first, syscall.SIGSTOP))
	held := pool.Start("a", render.Request{Body: header, Nonce: "held"})
	pool.mustRender("b", render.Request{Body: header, Nonce: "other"})
	require.NoError(t, syscall.Kill(first, syscall.SIGCONT))
	_, err := held.Result()
	require.NoError(t, err)

	waitFor(t, func() bool { return isGone(first) || isGone(pool.workers()[1]) })
	pool.mustRender("a", render.Request{Body: header, Nonce: "later"})
	assert.Len(t, pool.workers(), 2, "the other worker is still there")
}

func TestAWorkerDiesWithItsManager(t *testing.T) {
	// The worker logs to a FIFO and keeps it open, so the end of the file is the end of the worker.
	fifo := filepath.Join(t.TempDir(), "workers")
	require.NoError(t, syscall.Mkfifo(fifo, 0o600))
	manager := exec.CommandContext(t.Context(), os.Args[0], "manager", fifo)
	require.NoError(t, manager.Start())
	log, err := os.Open(fifo)
	require.NoError(t, err)
	defer log.Close()
	for lines := bufio.NewScanner(log); lines.Text() != "ordered"; {
		require.True(t, lines.Scan())
	}

	require.NoError(t, manager.Process.Kill())
	require.Error(t, manager.Wait())
	_, err = io.ReadAll(log)
	assert.NoError(t, err)
}
