// Package fleet plans one job on own hosts and rented machines. The fleet policies and the guard share it.
package fleet
