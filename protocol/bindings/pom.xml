<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.blockwire</groupId>
    <artifactId>blockwire-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>

  <artifactId>blockwire-bindings</artifactId>
  <description>jextract output for libibverbs, librdmacm and libc</description>

  <properties>
    <generated>true</generated>
    <maven.javadoc.skip>true</maven.javadoc.skip>
    <javac.lint>-Xlint:none</javac.lint>
  </properties>
</project>
