// Package dist tests the ways to install toolgate other than Helm: archives, a clone, Compose and Swarm.
package dist
