#!/bin/sh
# Unpacks Twig and Symfony's console, from Debian's packages, into target/php.
set -eu
php="$(dirname "$0")/../../target/php"
if [ -d "$php/usr" ]; then exit; fi
mkdir -p "$php"
cd "$php"
apt-get download -qq php-twig php-symfony-console
for package in *.deb; do dpkg-deb --extract "$package" .; done
