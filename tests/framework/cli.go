package framework

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

// Result is the output of a command that a test has run against Cluster.
type Result struct {
	Output
	ns *Namespace
}

func (ns *Namespace) operator() Program {
	program := Operator(ns.T)
	program.Env = append(program.Env, "KUBECONFIG="+Cluster.Kubeconfig)
	return program
}

// Command returns a command of the operator's binary that has the administrator's kubeconfig, unless
// its arguments name another. It splits them at spaces.
func (ns *Namespace) Command(args string) *exec.Cmd {
	return ns.operator().Command(strings.Fields(ns.Expand(args))...)
}

// StartCLI starts a Command, and returns the function that waits for it. Its output so far is in stdout.
func (ns *Namespace) StartCLI(stdin, args string) (stdout *Buffer, wait func() Result) {
	ns.T.Helper()
	stdout, finish := ns.operator().Start(ns.Expand(stdin), strings.Fields(ns.Expand(args))...)
	return stdout, func() Result {
		ns.T.Helper()
		return Result{finish(), ns}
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
	assert.Equal(r.ns.T, code, r.Code, "%s%s", r.Stdout, r.Stderr)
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
