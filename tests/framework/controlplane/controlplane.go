// Package controlplane runs a real Kubernetes control plane on loopback, and the operator against
// it, for the end-to-end tests and the demo. There is no kubelet and no workload controller.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework/ports"
)

// ControlPlane is a running etcd, kube-apiserver and kube-controller-manager, with the operator's
// CRDs and RBAC installed.
type ControlPlane struct {
	// Options are read by Install.
	Options
	// Root is the checkout that the programs and manifests come from.
	Root string
	// Admin is in system:masters.
	Admin *rest.Config
	// Client acts as Admin, and knows the built-in kinds and the operator's.
	Client client.Client
	// Audit holds the requests of the operator's ServiceAccount.
	Audit *Audit

	dir       string
	host      string
	authority *authority
	servers   []*Process
}

// Options choose what is installed on a control plane.
type Options struct {
	// ConfigDir is the folder whose crd/ and rbac/ are installed. If it is empty, it is the checkout's config/.
	ConfigDir string
	// V1alpha1 installs the CRDs of v1alpha1 too.
	V1alpha1 bool
}

// Start returns once the control plane is ready. It keeps data, keys and logs in dir, which must be
// empty or absent. The servers run until Stop, whatever becomes of ctx.
func Start(ctx context.Context, dir string) (*ControlPlane, error) {
	return StartWith(ctx, dir, Options{})
}

// StartWith is Start with options.
func StartWith(ctx context.Context, dir string, options Options) (*ControlPlane, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	cp := &ControlPlane{Options: options, Root: root, dir: dir}
	cp.Audit = &Audit{path: cp.path("audit.log"), index: map[types.UID]int{}}

	// The garbage collector looks for new kinds only twice a minute, so the CRDs precede it.
	for _, step := range []func(context.Context) error{cp.prepare, cp.startAPIServer, cp.Install, cp.startControllers} {
		if err := step(ctx); err != nil {
			cp.Stop()
			return nil, err
		}
	}
	return cp, nil
}

// Stop ends the servers. Their data is of no further use, so they get no time to save it.
func (cp *ControlPlane) Stop() {
	for _, server := range slices.Backward(cp.servers) {
		server.Kill()
	}
}

// Root finds the checkout that holds the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("no go.mod above the working directory: run this inside a checkout of the operator")
}

// Program is the path of etcd, kube-apiserver, kube-controller-manager or kubectl: in the folder
// that CONTROL_PLANE_DIR names, else where `make control-plane` puts it.
func (cp *ControlPlane) Program(name string) string {
	dir := os.Getenv("CONTROL_PLANE_DIR")
	if dir == "" {
		dir = filepath.Join("bin", "control-plane")
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(cp.Root, dir)
	}
	return filepath.Join(dir, name)
}

func (cp *ControlPlane) path(name string) string {
	return filepath.Join(cp.dir, name)
}

func (cp *ControlPlane) prepare(context.Context) (err error) {
	for _, name := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kubectl"} {
		if _, err := os.Stat(cp.Program(name)); err != nil {
			return fmt.Errorf("%w: run `make control-plane`, or name a folder with the programs in CONTROL_PLANE_DIR", err)
		}
	}
	if err := os.MkdirAll(cp.dir, 0o700); err != nil {
		return err
	}
	if cp.authority, err = newAuthority(); err != nil {
		return err
	}
	cert, key, err := cp.authority.issue("kube-apiserver")
	if err != nil {
		return err
	}
	for name, content := range map[string][]byte{
		"ca.crt":            cp.authority.certPEM,
		"server.crt":        cert,
		"server.key":        key,
		"audit-policy.yaml": []byte(auditPolicy),
	} {
		if err := os.WriteFile(cp.path(name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (cp *ControlPlane) startServer(name string, args ...string) (*Process, error) {
	server, err := startProcess(cp.Program(name), cp.path(name+".log"), args, serverEnvironment()...)
	if err == nil {
		cp.servers = append(cp.servers, server)
	}
	return server, err
}

func (cp *ControlPlane) startEtcd(ctx context.Context, clientURL, peerURL string) error {
	etcd, err := cp.startServer("etcd",
		"--data-dir="+cp.path("etcd"),
		"--listen-client-urls="+clientURL,
		"--advertise-client-urls="+clientURL,
		"--listen-peer-urls="+peerURL,
		"--unsafe-no-fsync",
	)
	if err != nil {
		return err
	}
	return etcd.await(ctx, answers(http.DefaultClient, clientURL+"/health"))
}

func (cp *ControlPlane) startAPIServer(ctx context.Context) error {
	free, err := ports.Claim(3)
	if err != nil {
		return err
	}
	etcdURL := "http://127.0.0.1:" + free[0]
	if err := cp.startEtcd(ctx, etcdURL, "http://127.0.0.1:"+free[1]); err != nil {
		return err
	}
	cp.host = "https://127.0.0.1:" + free[2]
	server, err := cp.startServer("kube-apiserver", append(apiServerTuning(),
		"--etcd-servers="+etcdURL,
		"--bind-address=127.0.0.1",
		"--secure-port="+free[2],
		// Loopback is not a valid endpoint for the `kubernetes` Service, which no pod is here to use.
		"--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none",
		"--tls-cert-file="+cp.path("server.crt"),
		"--tls-private-key-file="+cp.path("server.key"),
		"--client-ca-file="+cp.path("ca.crt"),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file="+cp.path("server.key"),
		"--service-account-signing-key-file="+cp.path("server.key"),
		"--service-cluster-ip-range=10.96.0.0/16",
		"--audit-policy-file="+cp.path("audit-policy.yaml"),
		"--audit-log-path="+cp.Audit.path,
		"--audit-log-mode=blocking",
		// In megabytes. A rotation would lose Audit its place in the file.
		"--audit-log-maxsize=100000",
	)...)
	if err != nil {
		return err
	}
	if cp.Admin, err = cp.User("admin", "system:masters"); err != nil {
		return err
	}
	httpClient, err := rest.HTTPClientFor(cp.Admin)
	if err != nil {
		return err
	}
	if err := server.await(ctx, answers(httpClient, cp.host+"/readyz")); err != nil {
		return err
	}
	cp.Client, err = NewClient(cp.Admin)
	return err
}

func (cp *ControlPlane) startControllers(ctx context.Context) error {
	config, err := cp.User("system:kube-controller-manager")
	if err != nil {
		return err
	}
	kubeconfig, err := cp.WriteKubeconfig("kube-controller-manager", config)
	if err != nil {
		return err
	}
	controllers, err := cp.startServer("kube-controller-manager",
		"--kubeconfig="+kubeconfig,
		"--controllers=garbagecollector,namespace,serviceaccount,clusterrole-aggregation",
		"--use-service-account-credentials",
		"--leader-elect=false",
		"--secure-port=0",
		"--kube-api-qps=500",
		"--kube-api-burst=1000",
	)
	if err != nil {
		return err
	}
	return controllers.await(ctx, func(ctx context.Context) error {
		return cp.Client.Get(ctx, client.ObjectKey{Namespace: "default", Name: "default"}, &corev1.ServiceAccount{})
	})
}
