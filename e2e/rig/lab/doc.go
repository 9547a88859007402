// Package lab makes a network of SSH hosts on this machine, for tests and benchmarks. It needs Linux, root,
// and Debian's openssh-server and iproute2.
//
// Each host is a real sshd in namespaces of its own, with its own address, processes, /tmp and /home, and one
// account, alice, who is not root. The hosts hang on a bridge in one more namespace. An ssh that the lab
// puts first on PATH enters that, and reads the lab's configuration and keys. So nothing touches this
// machine's network or the user's own SSH set-up, and everything vanishes with the test's process.
package lab
