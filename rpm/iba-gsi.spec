# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# scripts/rpm.sh builds this. It defines iba_version, kdir (a kernel's headers)
# and krelease (that kernel's release), and adds the changelog.

%global debug_package %{nil}
%global modlib /lib/modules/%{krelease}
%global module %{modlib}/extra/iba-gsi/iba_gsi.ko
%global dkms_source %{_usrsrc}/iba-gsi-%{version}
%global weak_links %{_libexecdir}/iba-gsi/weak.sh
%global about %{expand:
The iba_gsi kernel module lets other modules send and receive InfiniBand and
Omni-Path management datagrams through the IbAccess General Services Interface.}

Name:           iba-gsi
Version:        %{iba_version}
Release:        1%{?dist}
Summary:        IbAccess General Services Interface for kernel modules
License:        GPL-2.0-only OR Linux-OpenIB
Group:          System Environment/Kernel
Source0:        iba-gsi-%{version}.tar.gz

%description %{about}

%package dkms
Summary:        IbAccess General Services Interface, as source for DKMS
Group:          System Environment/Kernel
BuildArch:      noarch
Requires:       dkms >= 3.0
Requires(posttrans): dkms >= 3.0
Requires(preun): dkms >= 3.0
Provides:       iba-gsi-module = %{version}

%description dkms %{about}

This package has the source, which DKMS builds for each installed kernel.

%package -n kmod-iba-gsi
Summary:        IbAccess General Services Interface, as a built kernel module
Group:          System Environment/Kernel
Release:        1.%(echo '%{krelease}' | sed 's/[.-]%{_arch}$//; s/[^[:alnum:].]/_/g')
Requires(posttrans): kmod
Requires(postun): kmod, findutils
Requires:       findutils
Provides:       iba-gsi-module = %{version}
Conflicts:      iba-gsi-dkms

%description -n kmod-iba-gsi %{about}

This package has the module for Linux %{krelease}.

%package devel
Summary:        IbAccess General Services Interface: headers, manual and samples
Group:          Development/Libraries
BuildArch:      noarch
Requires:       iba-gsi-module = %{version}

%description devel %{about}

This package has the headers, the manual and sample modules.

%prep
%setup -q
# Before the build leaves its files among them.
mkdir dkms
cp -a --parents Kbuild Makefile dkms.conf compat include scripts/install \
	$(dirname */objects.mk) dkms
cp -a samples examples

%build
# The package has no debug information.
make %{?_smp_mflags} KDIR='%{kdir}' CONFIG_DEBUG_INFO= CONFIG_DEBUG_INFO_BTF_MODULES=
%{__strip} --strip-debug iba_gsi.ko

%install
install -D -m 644 iba_gsi.ko %{buildroot}%{module}
scripts/install/devel.sh copy %{buildroot}%{modlib}/iba_gsi
install -D scripts/install/weak.sh %{buildroot}%{weak_links}
install -D -m 644 -t %{buildroot}%{_includedir}/iba include/iba/*.h
install -d %{buildroot}%{_usrsrc}
cp -a dkms %{buildroot}%{dkms_source}

# In an upgrade, the old package's preun has run by now.
%posttrans dkms
dkms add iba-gsi/%{version} || exit
status=0
for headers in /lib/modules/*/build/Makefile; do
	release=${headers#/lib/modules/}
	[ ! -e "$headers" ] || dkms install iba-gsi/%{version} -k "${release%%%%/*}" || status=1
done
exit $status

%preun dkms
[ ! -d /var/lib/dkms/iba-gsi/%{version} ] || dkms remove iba-gsi/%{version} --all

# That kernel need not be installed: weak-modules offers the module to each that it fits.
%posttrans -n kmod-iba-gsi
[ ! -e %{modlib}/modules.builtin ] || depmod %{krelease}
if [ -x /usr/sbin/weak-modules ]; then
	echo %{module} | /usr/sbin/weak-modules --add-modules --no-initramfs
fi
%{weak_links} /lib/modules

%postun -n kmod-iba-gsi
[ ! -e %{modlib}/modules.builtin ] || depmod %{krelease}
if [ -x /usr/sbin/weak-modules ]; then
	echo %{module} | /usr/sbin/weak-modules --remove-modules --no-initramfs
fi
find /lib/modules/ -maxdepth 2 -name iba_gsi -xtype l -delete

# A kernel has come or gone, and has run weak-modules itself.
%transfiletriggerin -n kmod-iba-gsi -- /lib/modules /usr/lib/modules
%{weak_links} /lib/modules

%transfiletriggerpostun -n kmod-iba-gsi -- /lib/modules /usr/lib/modules
[ ! -x %{weak_links} ] || %{weak_links} /lib/modules

%files dkms
%license LICENSE LICENSES/*
%doc README.md
%{dkms_source}

%files -n kmod-iba-gsi
%license LICENSE LICENSES/*
%doc README.md
%{modlib}/extra/iba-gsi
%{modlib}/iba_gsi
%{_libexecdir}/iba-gsi

%files devel
%doc CHANGELOG.md README.md docs examples
%{_includedir}/iba
