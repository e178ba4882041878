package probe

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/templateoperator/template-operator/pkg/kube/egress"
)

// Hosts are the hosts that any instance may check.
type Hosts []host

type host struct {
	// name is a host name, an IP address, or "*." and a domain.
	name string
	// port is 0 for any.
	port int32
}

// ParseHosts reads entries such as example.com, *.example.com, 10.0.0.5:8080 and [fd00::1]:443.
func ParseHosts(entries []string) (Hosts, error) {
	var hosts Hosts
	var errs []error
	for _, entry := range entries {
		h, err := parseHost(strings.TrimSpace(entry))
		if err != nil {
			errs = append(errs, fmt.Errorf("host %q: %w", entry, err))
			continue
		}
		hosts = append(hosts, h)
	}
	return hosts, errors.Join(errs...)
}

func parseHost(entry string) (host, error) {
	malformed := errors.New("write a name or an IP address, with or without a port, and no scheme or path")
	h := host{name: canonical(strings.Trim(entry, "[]"))}
	if name, port, err := net.SplitHostPort(entry); err == nil {
		h = host{name: canonical(name), port: parsePort(port)}
		if h.port == 0 {
			return h, malformed
		}
	}
	if ip, err := netip.ParseAddr(h.name); err == nil {
		return h, egress.Check(ip)
	}
	if len(validation.IsDNS1123Subdomain(strings.TrimPrefix(h.name, "*."))) > 0 {
		return h, malformed
	}
	return h, nil
}

func canonical(name string) string {
	if ip, err := netip.ParseAddr(name); err == nil {
		return ip.Unmap().String()
	}
	return strings.TrimSuffix(strings.ToLower(name), ".")
}

// parsePort returns 0 for anything but a port.
func parsePort(text string) int32 {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0
	}
	return int32(port)
}

func (hs Hosts) contains(target host) bool {
	_, notIP := netip.ParseAddr(target.name)
	return slices.ContainsFunc(hs, func(h host) bool {
		domain, wildcard := strings.CutPrefix(h.name, "*")
		matches := h.name == target.name || wildcard && notIP != nil && strings.HasSuffix(target.name, domain)
		return matches && (h.port == 0 || h.port == target.port)
	})
}

// hostPolicy decides where the checks of one namespace may connect.
type hostPolicy struct {
	hosts     Hosts
	namespace string
	// services returns the namespace's Service that has this name, or all of them if name is "".
	// A Service that does not exist is no error.
	services func(ctx context.Context, name string) ([]corev1.Service, error)
}

// errLookup hides the cause, whose text may differ each time.
var errLookup = errors.New("the namespace's Services cannot be read; the operator needs to list and watch them")

// address returns the host and port to dial for a URL, or why there is none. It resolves no name and
// opens no connection.
func (policy hostPolicy) address(ctx context.Context, rawURL string) (string, error) {
	target, err := hostOf(rawURL)
	if err != nil {
		return "", err
	}
	ip, err := netip.ParseAddr(target.name)
	if err == nil {
		if err := egress.Check(ip); err != nil {
			return "", err
		}
	}
	if !policy.hosts.contains(target) {
		if ip, err = policy.clusterIP(ctx, target, ip); err != nil {
			return "", err
		}
		target.name = ip.String()
	}
	return net.JoinHostPort(target.name, strconv.Itoa(int(target.port))), nil
}

// hostOf never repeats the URL in an error, since it may hold a password.
func hostOf(rawURL string) (host, error) {
	u, err := url.Parse(rawURL)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return host{}, errors.New("the URL is not of the form http://HOST/PATH or https://HOST/PATH")
	}
	target := host{name: canonical(u.Hostname()), port: map[string]int32{"http": 80, "https": 443}[u.Scheme]}
	if u.Port() != "" {
		target.port = parsePort(u.Port())
		if target.port == 0 {
			return host{}, errors.New("the URL's port is not between 1 and 65535")
		}
	}
	return target, nil
}

// clusterIP finds the Service that a host stands for. ip is valid if the host is an address.
func (policy hostPolicy) clusterIP(ctx context.Context, target host, ip netip.Addr) (netip.Addr, error) {
	namespace := policy.namespace
	refusal := fmt.Errorf("host %s is not a Service in namespace %s; name one, or have the host added to the operator's --external-hosts",
		target.name, namespace)
	var name string
	if !ip.IsValid() {
		name = serviceName(target.name, namespace)
		if name == "" {
			return ip, refusal
		}
	}
	services, err := policy.services(ctx, name)
	if err != nil {
		return ip, errLookup
	}
	for i := range services {
		spec := &services[i].Spec
		hasIP := ip.IsValid() && (spec.ClusterIP == target.name || slices.Contains(spec.ClusterIPs, target.name))
		if services[i].Namespace != namespace || services[i].Name != name && !hasIP {
			continue
		}
		if !hasIP {
			ip, _ = netip.ParseAddr(spec.ClusterIP) // "None" and "" give the invalid address.
		}
		if fault := serviceFault(spec, ip, target.port); fault != "" {
			return ip, fmt.Errorf("the Service %s/%s %s", namespace, services[i].Name, fault)
		}
		return ip, egress.Check(ip)
	}
	return ip, refusal
}

// serviceName reads NAME, NAME.NAMESPACE and NAME.NAMESPACE.svc, the last with any cluster domain.
func serviceName(hostname, namespace string) string {
	labels := strings.Split(hostname, ".")
	if len(labels) > 1 && labels[1] != namespace || len(labels) > 2 && labels[2] != "svc" || len(validation.IsDNS1123Label(labels[0])) > 0 {
		return ""
	}
	return labels[0]
}

func serviceFault(spec *corev1.ServiceSpec, ip netip.Addr, port int32) string {
	const advice = "; a check needs a Service with a selector and a cluster IP"
	switch {
	case spec.Type == corev1.ServiceTypeExternalName:
		return "is an ExternalName" + advice
	case len(spec.Selector) == 0:
		return "has no selector" + advice
	case !ip.IsValid():
		return "is headless" + advice
	case !slices.ContainsFunc(spec.Ports, func(p corev1.ServicePort) bool {
		return p.Port == port && (p.Protocol == "" || p.Protocol == corev1.ProtocolTCP)
	}):
		// Under IPVS, any other port of a cluster IP leads to the node itself.
		return fmt.Sprintf("has no TCP port %d; put one of its ports in the URL", port)
	}
	return ""
}
