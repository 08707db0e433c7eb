package testcluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// The files are in the cluster's folder, where its processes run.
const (
	certFile       = "server.crt"
	keyFile        = "server.key"
	signingKeyFile = "service-accounts.key"
	tokenFile      = "tokens.csv"
)

// LoopbackCertificate makes a self-signed certificate for 127.0.0.1, and its key.
// The key is elliptic: one for RSA takes tenths of a second to make, and slows each of many thousand handshakes.
func LoopbackCertificate() (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "127.0.0.1"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		DNSNames:    []string{"localhost"},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().AddDate(1, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		IsCA:        true, BasicConstraintsValid: true,
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, nil, err
	}
	keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: signed}), keyPEM, err
}

// writeCredentials makes the server's keys and an administrator's token and kubeconfig.
func (c *Cluster) writeCredentials() error {
	certPEM, keyPEM, err := LoopbackCertificate()
	if err != nil {
		return err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	c.Config = &rest.Config{
		Host:            "https://127.0.0.1:" + c.apiPort,
		BearerToken:     rand.Text(),
		TLSClientConfig: rest.TLSClientConfig{CAData: certPEM},
		QPS:             -1,
	}
	return errors.Join(
		os.WriteFile(c.path(certFile), certPEM, 0o600),
		os.WriteFile(c.path(keyFile), keyPEM, 0o600),
		os.WriteFile(c.path(signingKeyFile), signingKey, 0o600),
		os.WriteFile(c.path(tokenFile), []byte(c.Config.BearerToken+",admin,admin,system:masters\n"), 0o600),
		WriteKubeconfig(c.Kubeconfig, c.Config, "default"),
	)
}
