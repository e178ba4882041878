package framework

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

// Result is the outcome of a command.
type Result struct {
	ns             *Namespace
	Stdout, Stderr string
	code           int
}

// Command splits its arguments at spaces. They come after the administrator's kubeconfig, so they override it.
func (ns *Namespace) Command(args string) *exec.Cmd {
	cmd := exec.CommandContext(ns.T.Context(), Cluster.Binary, strings.Fields(ns.Expand(args))...)
	cmd.Env = []string{"HOME=" + ns.T.TempDir(), "KUBECONFIG=" + Cluster.Kubeconfig}
	return cmd
}

// StartCLI returns the function that waits for the command. Its output so far is in stdout.
func (ns *Namespace) StartCLI(stdin, args string) (stdout *Buffer, wait func() Result) {
	ns.T.Helper()
	cmd, stdout, stderr := ns.Command(args), &Buffer{}, &bytes.Buffer{}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(ns.Expand(stdin)), stdout, stderr
	require.NoError(ns.T, cmd.Start())
	return stdout, func() Result {
		ns.T.Helper()
		if err := cmd.Wait(); err != nil {
			require.ErrorAs(ns.T, err, new(*exec.ExitError))
		}
		return Result{ns, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
	}
}

// CLI runs a command of the operator's binary to its end.
func (ns *Namespace) CLI(stdin, args string) Result {
	ns.T.Helper()
	_, wait := ns.StartCLI(stdin, args)
	return wait()
}

// Diff compares the Template "app" as Publish would leave it.
func (ns *Namespace) Diff(spec, body, flags string) Result {
	ns.T.Helper()
	return ns.CLI(TemplateManifest("app", spec, body), "diff -n $NS -f - "+flags)
}

// Exits checks the exit code, and that the output has each fragment.
func (r Result) Exits(code int, fragments ...string) Result {
	r.ns.T.Helper()
	assert.Equal(r.ns.T, code, r.code, "%s%s", r.Stdout, r.Stderr)
	for _, fragment := range fragments {
		if all := r.Stdout + r.Stderr; !strings.Contains(all, r.ns.Expand(fragment)) {
			r.ns.T.Errorf("the output lacks %q:\n%s", r.ns.Expand(fragment), all)
		}
	}
	return r
}

// Without checks that the output has none of the fragments.
func (r Result) Without(fragments ...string) {
	r.ns.T.Helper()
	for _, fragment := range fragments {
		assert.NotContains(r.ns.T, r.Stdout+r.Stderr, r.ns.Expand(fragment))
	}
}

// Buffer collects text, and can be read while it is written.
type Buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *Buffer) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(data)
}

func (t *Buffer) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// ProxyAPIServer starts a proxy to the API server that acts as an administrator. It returns the flag that
// sends a command through it, and a line for each request but a GET.
func (ns *Namespace) ProxyAPIServer() (flag string, requests *Buffer) {
	ns.T.Helper()
	target, err := url.Parse(Cluster.Admin.Host)
	require.NoError(ns.T, err)
	proxy, requests := httputil.NewSingleHostReverseProxy(target), &Buffer{}
	proxy.Transport, err = rest.TransportFor(Cluster.Admin)
	require.NoError(ns.T, err)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			fmt.Fprintln(requests, r.Method, r.URL)
		}
		proxy.ServeHTTP(w, r)
	}))
	ns.T.Cleanup(server.Close)
	return "--server=" + server.URL, requests
}
